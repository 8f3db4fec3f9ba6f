// The state of the searches in long segments, which long_segments.h describes.
#pragma once

#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

// A list has room for an eighth of the one before, and starts with its bracket's ends.
inline constexpr unsigned kListShrinkLog2 = 3;
inline constexpr unsigned kBracketEnds = 2;
// One block selects from a list of up to this many keys.
inline constexpr uint32_t kLongestList = 32768;

struct BracketEnd {
  uint64_t key;
  // Many keys may equal it. If either end is tied, those equal to each are counted and not listed.
  bool isTied;
};

// What a round counts.
enum BracketCount : uint8_t {
  kListed,
  kBeforeListed,
  kEqualToLow,
  kEqualToHigh,
  kMasked,
  kNans,
  kBracketCounts
};

struct QuantileSearch {
  uint32_t size;  // Of the round's keys.
  // These are known after the first round. `lower` and `upper` are the quantile's places in the
  // sorted order of the round's keys.
  Counted counted;
  uint32_t lower;
  uint32_t upper;
  uint32_t isDone;  // A bool would leave padding, which AMD's compiler copies through memory.
};

// One round of the search for one quantile of one segment.
struct alignas(kVectorBytes) Bracket {
  BracketEnd ends[kBracketEnds];
  uint32_t counts[kBracketCounts];
  QuantileSearch search;
};

// The arguments of one round's kernels. A segment's position in the input gives the place of its
// scratch, so no kernel has to allocate that.
template <class Key>
struct BracketRound {
  unsigned number;
  bool isLast;
  uint32_t firstQuantile;
  uint32_t quantiles;
  unsigned slotLog2;  // No two long segments start in one stretch of 2^slotLog2 elements.
  Bracket* brackets;  // Each search has two, which its rounds take in turn.
  Key* lists;
  // The room in `lists` for one quantile. Its rounds' lists lie one after another there.
  size_t listKeys;
  QuantileJob<Key> job;

  HIPSORT_DEVICE Bracket& bracketOf(unsigned round, size_t segment, uint32_t quantile) const {
    const size_t search = (job.rowOf(segment).first >> slotLog2) * quantiles + quantile;
    return brackets[2 * search + round % 2];
  }

  // What a round reads, for a round after the first.
  HIPSORT_DEVICE Key* listOf(unsigned round, size_t segment, uint32_t quantile) const {
    size_t first = quantile * listKeys;
#pragma unroll 1
    for (unsigned i = 1; i < round; ++i) first += job.op.input.length >> i * kListShrinkLog2;
    return lists + first + (job.rowOf(segment).first >> round * kListShrinkLog2);
  }

  // What a round reads. For a list, it is all the room.
  HIPSORT_DEVICE KeyRow<Key> rowOf(unsigned round, size_t segment, uint32_t quantile) const {
    if (round == 0) return job.rowOf(segment);
    return {listOf(round, segment, quantile), nullptr, 0,
            job.rowOf(segment).size >> round * kListShrinkLog2, job.order};
  }
};

}  // namespace hipsort::gpu
