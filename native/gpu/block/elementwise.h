// The body of a kernel that treats each element by itself.
#pragma once

#include "common/portable.h"
#include "gpu/block/item.h"
#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

inline constexpr unsigned kElementwiseThreads = 256;
inline constexpr unsigned kElementsPerThread = 4;

inline Grid elementwiseGrid(size_t count) {
  return {ceilDiv<size_t>(count, kElementwiseThreads * kElementsPerThread), kElementwiseThreads};
}

// Calls store(i, load(i)) for each i below `count`, with several loads in flight. `load` may be
// called again for an element of the same thread, before that is stored.
template <class Load, class Store>
HIPSORT_DEVICE void forEachElement(Launch launch, size_t count, const Load& load,
                                   const Store& store) {
  constexpr size_t kPerBlock = size_t{kElementwiseThreads} * kElementsPerThread;
  const size_t first = launch.block() * kPerBlock + threadIdx.x;
  if (first >= count) return;
  decltype(load(first)) loaded[kElementsPerThread];
#pragma unroll
  for (size_t i = 0; i < kElementsPerThread; ++i) {
    const size_t element = first + i * kElementwiseThreads;
    loaded[i] = load(element < count ? element : first);
  }
#pragma unroll
  for (size_t i = 0; i < kElementsPerThread; ++i) {
    const size_t element = first + i * kElementwiseThreads;
    if (element < count) store(element, loaded[i]);
  }
}

}  // namespace hipsort::gpu
