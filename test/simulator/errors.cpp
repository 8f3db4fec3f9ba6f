#include "simulator/errors.h"

#include <utility>

#include "simulator/controls/state.h"

namespace simulator {
namespace {

thread_local hipError_t lastError = hipSuccess;

}  // namespace

hipError_t remember(hipError_t error) { return lastError = error; }

hipError_t deviceStatus() {
  return controls().lost ? remember(hipErrorIllegalAddress) : hipSuccess;
}

hipError_t admitAllocation() {
  const int64_t number = ++controls().counted;
  if (!controls().lost && number <= controls().last && number >= controls().first) {
    if (!controls().sticky) return remember(hipErrorOutOfMemory);
    controls().lost = true;
  }
  return deviceStatus();
}

hipError_t admitCall() { return controls().onlyAllocations ? deviceStatus() : admitAllocation(); }

}  // namespace simulator

hipError_t hipGetLastError() {
  const hipError_t last = std::exchange(simulator::lastError, hipSuccess);
  return simulator::controls().lost ? hipErrorIllegalAddress : last;
}

const char* hipGetErrorName(hipError_t error) {
  switch (error) {
#define SIMULATOR_NAME(name, number) \
  case name:                         \
    return #name;
    SIMULATOR_ERRORS(SIMULATOR_NAME)
  }
  return "hipErrorUnknown";
}

const char* hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }
