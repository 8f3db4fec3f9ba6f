// The sample sort's slow path. Its reader has the bucket's `firstRank` and `size`, and calls
// use(item) in one thread for each item in forEachItem(use).
#pragma once

#include "gpu/block/merge_sort.h"
#include "gpu/ops/rows/item_io.h"

namespace hipsort::gpu {

// An unlucky sample leaves a bucket too large for the block. Then each round collects the items
// from `low` to before `high`. If they fit, they are written; if not, they give a lower `high`. It
// borrows the kernel's `items`, since nvcc would keep a second such array in memory.
template <unsigned kPer, class Key, class Reader>
HIPSORT_DEVICE void sortLargeBucket(Item<Key> (&items)[kPer], const Reader& bucket,
                                    const ItemWriter<Key>& writer, size_t row) {
  __shared__ uint32_t collected;
  auto* const shared = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t capacity = blockDim.x * kPer;
  const uint32_t end = lesser(bucket.firstRank + bucket.size, writer.k);
  Item<Key> low = Item<Key>::of(0, 0);
  Item<Key> high = Item<Key>::last();
  for (uint32_t rank = bucket.firstRank; rank < end;) {
    if (threadIdx.x == 0) collected = 0;
    __syncthreads();
    bucket.forEachItem([&](Item<Key> item) {
      const uint32_t slot = item < low || !(item < high) ? capacity : atomicAdd(&collected, 1U);
      if (slot < capacity) shared[slot] = item;
    });
    __syncthreads();
    const uint32_t count = collected;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t slot = threadIdx.x * kPer + i;
      items[i] = pick(slot < count, shared[slot], Item<Key>::last());
    }
    __syncthreads();
    mergeSort(items, shared, threadIdx.x, blockDim.x);
    if (count > capacity) {
      high = shared[capacity / 8 * 5];
      continue;
    }
    for (uint32_t i = threadIdx.x; i < lesser(count, end - rank); i += blockDim.x) {
      writer.write(row, rank + i, shared[i]);
    }
    // If a lender has changed the keys, their count may never reach `end`.
    if (isPadding(high)) return;
    rank += count;
    low = high;
    high = Item<Key>::last();
  }
}

}  // namespace hipsort::gpu
