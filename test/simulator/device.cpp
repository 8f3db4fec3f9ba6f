// The runtime's answers about the device.
#include <cstring>

#include "simulator/errors.h"
#include "simulator/kernel_symbols.h"
#include "simulator/memory.h"
#include "simulator/settings.h"

using namespace simulator;

hipError_t hipRuntimeGetVersion(int* version) {
  *version = settings().runtimeVersion;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  if (const hipError_t error = admitCall()) return error;
  *count = settings().fault == Fault::NoDevice ? 0 : 1;
  if (settings().fault == Fault::NoCodeForFirst) *count = 2;
  return *count > 0 ? hipSuccess : remember(hipErrorNoDevice);
}

hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  return device == 0 ? hipSuccess : remember(hipErrorNoDevice);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  if (const hipError_t error = admitCall()) return error;
  *properties = {"Simulated GPU",
                 "simulated:xnack-",
                 kMemoryBytes,
                 static_cast<int>(settings().computeUnits),
                 static_cast<int>(settings().lanes),
                 settings().integrated ? 1 : 0};
  if (settings().fault == Fault::NoCodeForFirst && device == 0)
    std::strcpy(properties->gcnArchName, "gfx1036");
  return hipSuccess;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  if (const hipError_t error = admitCall()) return error;
  if (settings().fault == Fault::NoCode || settings().fault == Fault::NoCodeForFirst) {
    return remember(hipErrorNoBinaryForGpu);
  }
  attributes->sharedSizeBytes = symbolsOf(kernel).sharedBytes;
  return hipSuccess;
}
