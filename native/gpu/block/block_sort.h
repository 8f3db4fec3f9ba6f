// One block sorts one array: by distribution, or by merging where that declines.
#pragma once

#include "gpu/block/distribution_sort.h"
#include "gpu/block/merge_sort.h"

namespace hipsort::gpu {

// Sorts the items, and then offers them in order. The launch must have distributionSortBytes() of
// shared memory, which no thread still reads. The whole block calls each member.
template <class Key, unsigned kPer>
class BlockSort {
 public:
  // The first ceil(count / kPer) threads hold the items, filled up with padding. Every index must
  // be within `indices`.
  HIPSORT_DEVICE BlockSort(Item<Key> (&items)[kPer], uint32_t count, KeyOrder<Key> order,
                           Range<uint32_t> indices, BlockScan& blockScan,
                           TieOrder ties = TieOrder::ByIndex)
      : distribution_(shared(), blockScan, {threadIdx.x, blockDim.x, true}) {
    const uint32_t threads = ceilDiv(count, kPer);
    isDistributed_ = distribution_.distribute(items, threadIdx.x < threads, order, indices, ties);
    if (!isDistributed_) mergeSort(items, shared(), threadIdx.x, threads);
  }

  // Calls emit(rank, item) in one thread for each rank below `kept`, which is at most `count`.
  template <class Emit>
  HIPSORT_DEVICE void forEachRanked(uint32_t kept, const Emit& emit) const {
    if (isDistributed_) distribution_.forEachRanked(kept, emit);
    // A distribution leaves out the padding that a mask may have put among the items.
    const uint32_t emitted = isDistributed_ ? distribution_.size() : 0;
#pragma unroll 1
    for (uint32_t rank = emitted + threadIdx.x; rank < kept; rank += blockDim.x) {
      emit(rank, pick(isDistributed_, Item<Key>::last(), shared()[rank]));
    }
  }

 private:
  static HIPSORT_DEVICE Item<Key>* shared() {
    return reinterpret_cast<Item<Key>*>(vendor::launchShared());
  }

  DistributionSort<Key, kPer> distribution_;
  bool isDistributed_;
};

}  // namespace hipsort::gpu
