// How many items a thread takes in a block's sort, where throughput matters.
#pragma once

#include "gpu/planner/limits.h"
#include "gpu/vendor/occupancy.h"

namespace hipsort::gpu {

// Seven 64-bit keys leave room for a kernel's other arrays, and a block holds as many as with 11.
HIPSORT_PORTABLE constexpr unsigned manyPerThread(size_t keyBytes) {
  return itemBytes(keyBytes) * kManyPerThread <= vendor::kSharedBytesPerThread ? kManyPerThread : 7;
}

}  // namespace hipsort::gpu
