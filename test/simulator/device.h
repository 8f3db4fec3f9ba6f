// The runtime's answers about the device, and its last error.
#pragma once

#include "hip/hip_runtime_api.h"

namespace simulator {

inline constexpr size_t kMemoryBytes = size_t{2} << 30;

// As from ROCm 7.0, an error stays until hipGetLastError reads it.
hipError_t remember(hipError_t error);

}  // namespace simulator
