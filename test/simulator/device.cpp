#include "simulator/device.h"

#include <utility>

#include "simulator/kernel_symbols.h"
#include "simulator/settings.h"

using simulator::Fault;
using simulator::remember;
using simulator::settings;

namespace {
thread_local hipError_t lastError = hipSuccess;
}

hipError_t simulator::remember(hipError_t error) { return lastError = error; }

hipError_t hipGetLastError() { return std::exchange(lastError, hipSuccess); }

const char* hipGetErrorName(hipError_t error) {
  switch (error) {
    case hipSuccess:
      return "hipSuccess";
    case hipErrorOutOfMemory:
      return "hipErrorOutOfMemory";
    case hipErrorInsufficientDriver:
      return "hipErrorInsufficientDriver";
    case hipErrorNoDevice:
      return "hipErrorNoDevice";
    case hipErrorNoBinaryForGpu:
      return "hipErrorNoBinaryForGpu";
    case hipErrorNotReady:
      return "hipErrorNotReady";
  }
  return "hipErrorUnknown";
}

const char* hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }

hipError_t hipRuntimeGetVersion(int* version) {
  *version = HIP_VERSION;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = settings().fault == Fault::NoDevice ? 0 : 1;
  return *count > 0 ? hipSuccess : remember(hipErrorNoDevice);
}

hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  return device == 0 ? hipSuccess : remember(hipErrorNoDevice);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int /*device*/) {
  *properties = {"Simulated GPU",
                 "simulated:xnack-",
                 simulator::kMemoryBytes,
                 static_cast<int>(settings().computeUnits),
                 static_cast<int>(settings().lanes),
                 0};
  return hipSuccess;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  if (settings().fault == Fault::NoCode) return remember(hipErrorNoBinaryForGpu);
  attributes->sharedSizeBytes = simulator::symbolsOf(kernel).sharedBytes;
  return hipSuccess;
}
