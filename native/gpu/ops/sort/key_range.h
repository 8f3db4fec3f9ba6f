// Finds on the device how many bits an array's keys need.
#pragma once

#include "common/packed_range.h"
#include "gpu/ops/sort/digit_counts.h"

namespace hipsort::gpu {

// Of some keys.
struct KeySummary {
  uint64_t least;
  uint64_t most;
  uint32_t equalLowBits;  // So many of the lowest bits are the same in all of them.

  HIPSORT_DEVICE PackedRange range() const {
    return {least, equalLowBits, bitWidth((most - least) >> equalLowBits)};
  }

  // Of all the block's threads.
  HIPSORT_DEVICE KeySummary united(BlockScan& blockScan) const {
    const Range<uint64_t> keys = blockScan.unite(Range<uint64_t>{least, most});
    return {keys.least, keys.most, blockScan.unite(Range<uint32_t>{equalLowBits, 0}).least};
  }
};

// One read of the keys, after a sample. It stops once they need more than `mostBits`, so little of
// an array with a wide range is read.
struct KeySurvey {
  // Unless these have no arrays, it counts the lowest byte above the bits that a sample shares.
  DigitCounts counts;
  uint32_t mostBits;
  KeySummary* summaries;           // [span], and then the sample's.
  const uint32_t* skip = nullptr;  // As in SkippableTask.

  template <class Key>
  void enqueue(Queue& queue, KeyArray<Key> keys) const;

  HIPSORT_DEVICE bool isSkipped() const { return skip != nullptr && *skip != 0; }

  HIPSORT_DEVICE KeySummary& ofSample() const { return summaries[counts.spans.count()]; }

  // For a whole block of a later kernel. With more than `mostBits`, the range is incomplete.
  HIPSORT_DEVICE PackedRange result(BlockScan& blockScan) const {
    KeySummary all = summaries[0];
    for (uint32_t span = threadIdx.x; span < counts.spans.count(); span += blockDim.x) {
      const KeySummary one = summaries[span];
      all = {lesser(all.least, one.least), greater(all.most, one.most),
             lesser(all.equalLowBits, one.equalLowBits)};
    }
    return all.united(blockScan).range();
  }
};

}  // namespace hipsort::gpu
