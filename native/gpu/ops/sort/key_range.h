// Finds on the device how many bits an array's keys need.
#pragma once

#include "common/packed_range.h"
#include "gpu/ops/sort/digit_counts.h"

namespace hipsort::gpu {

// The range of a set of keys, and the low bits that they share.
struct KeySummary {
  uint64_t least;
  uint64_t most;
  uint32_t equalLowBits;  // So many of the lowest bits are the same in all of them.

  HIPSORT_DEVICE PackedRange range() const {
    return {least, equalLowBits, bitWidth((most - least) >> equalLowBits)};
  }

  // Joins the summaries of all the block's threads. The whole block calls it.
  HIPSORT_DEVICE KeySummary united(BlockScan& blockScan) const {
    const Range<uint64_t> keys = blockScan.unite(Range<uint64_t>{least, most});
    return {keys.least, keys.most, blockScan.unite(Range<uint32_t>{equalLowBits, 0}).least};
  }
};

// Finds the keys' range from a sample, and then one read of them all. It stops once they need more
// than `mostBits`, so little of an array with a wide range is read.
struct KeySurvey {
  // The same read counts the likely first digit: the byte above the low bits that the sample's keys
  // share. It counts nothing if `counts.ofTiles` is null.
  DigitCounts counts;
  uint32_t mostBits;
  KeySummary* summaries;           // [span], and then the sample's.
  const uint32_t* skip = nullptr;  // As in SkippableTask.

  template <class Key>
  void enqueue(Queue& queue, KeyArray<Key> keys) const;

  HIPSORT_DEVICE bool isSkipped() const { return skip != nullptr && *skip != 0; }

  HIPSORT_DEVICE KeySummary& ofSample() const { return summaries[counts.spans.count()]; }

  // A whole block of a later kernel calls it. If the range needs more than `mostBits`, the survey
  // may have stopped early, and the true range may be wider.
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
