// The runtime's last error, and the failures that a test has planned.
#pragma once

#include "hip/hip_runtime_api.h"

namespace simulator {

// As from ROCm 7.0, an error stays until hipGetLastError reads it.
hipError_t remember(hipError_t error);

// Every call that can fail asks one of these first, and does nothing after an error.
hipError_t admitCall();
hipError_t admitAllocation();

// An error once the device is lost. A call that destroys something does so all the same.
hipError_t deviceStatus();

}  // namespace simulator
