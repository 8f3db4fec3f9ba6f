// Asks the cache for a range of memory, ahead of its loads.
#pragma once

#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// The whole block calls it.
HIPSORT_DEVICE void prefetchRange(const void* data, uint32_t bytes) {
  constexpr unsigned kLineBytes = 128;
#pragma unroll 1
  for (uint32_t at = threadIdx.x * kLineBytes; at < bytes; at += blockDim.x * kLineBytes) {
    vendor::prefetch(static_cast<const std::byte*>(data) + at);
  }
}

}  // namespace hipsort::gpu
