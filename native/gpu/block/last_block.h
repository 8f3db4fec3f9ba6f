// Lets the last of several blocks finish their work, so that none has to wait for another.
#pragma once

#include "gpu/vendor/vendor.h"

namespace hipsort::gpu {

// Adds this block's work to `done`, which starts at zero, and tells whether that completes `all`.
// The block then sees what the others wrote. The whole block calls it.
HIPSORT_DEVICE bool finishesLast(uint32_t* done, uint32_t own, uint32_t all) {
  __shared__ bool last;
  __syncthreads();
  // The barriers extend this thread's fences to the block.
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicAdd(done, own) + own == all;
    if (last) __threadfence();
  }
  __syncthreads();
  return last;
}

}  // namespace hipsort::gpu
