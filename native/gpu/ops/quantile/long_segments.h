// Quantiles of long segments with keys of 32 or 64 bits, by Floyd and Rivest's method. Each round
// has two kernels:
// 1. Two blocks take from a sample the two ends of a bracket, which very likely holds the quantile.
// 2. Many blocks count the keys outside the bracket, and list the few within it.
// The next round works on that list. Once it is short, one block selects from it. A bracket misses
// about once in 100,000 times, and then one block selects from all the keys of that round. The
// first kernel is here, and the second in bracket_filter.h.
#pragma once

#include "gpu/block/held_keys.h"
#include "gpu/ops/quantile/bracket.h"
#include "gpu/ops/quantile/medium_segments.h"

namespace hipsort::gpu {

inline constexpr uint32_t kSamples = 4096;
inline constexpr unsigned kSampleThreads = 512;
inline constexpr unsigned kSamplesPerThread = kSamples / kSampleThreads;
// A bracket likely holds at most one key in this many.
inline constexpr unsigned kLikelyListShrink = 13;

// A stratified sample: one key from a scattered place in each of many equal stretches. The whole
// block calls it.
template <class Key>
HIPSORT_DEVICE auto sampleOf(const KeyRow<Key>& row) {
  const auto columnOf = [&](unsigned i) {
    return scatteredIn(row.size, i * kSampleThreads + threadIdx.x, ~0U / kSamples);
  };
  const Key* const data = vendor::keptInRegisters(row.array + row.first);
  KeyTile<Word<Key>, kSamplesPerThread, kSamplesPerThread> sample{};
  sample.groups = 1;
  sample.forEachIndex([&](unsigned i) { sample.keys[i] = data[columnOf(i)]; });
  sample.encode(row.order);
  if (row.isMasked()) {
    uint32_t allowed = 0;
    sample.forEachIndex(
        [&](unsigned i) { allowed |= isSet(row.mask, row.first + columnOf(i)) ? 1U << i : 0; });
    sample.keepOnly(allowed);
  }
  return sample;
}

// One end of a bracket around the quantile `share`, which is from 0 to 1. The quantile's place in
// the sample is binomial, so the margin is a number of standard deviations.
template <class Key>
HIPSORT_DEVICE BracketEnd chooseEnd(BlockSelect<Word<Key>>& block, const KeyRow<Key>& row,
                                    float share, bool isHigh) {
  using W = Word<Key>;
  constexpr float kDeviations = 4.2F;
  constexpr float kSparePlaces = 4;    // For skewed counts.
  constexpr uint32_t kMostInBin = 32;  // The bracket takes in the whole bin of its end.
  const auto sample = sampleOf(row);
  const auto [range, counted] = block.summarise(sample, kSamples, row.isMasked(), row.order.last);
  const float mean = share * static_cast<float>(counted.numbers);
  const float margin = kDeviations * __builtin_sqrtf(mean * (1 - share)) + kSparePlaces;
  const float place = isHigh ? mean + margin : mean - margin - 1;
  KeyBin<W> bin{0, row.order.last, 0, 0};
  if (place >= 0 && place < static_cast<float>(counted.numbers))
    bin = block.narrow(sample, block.binOf(range), static_cast<uint32_t>(place), kMostInBin);
  // Masked keys are all ones, and must not be listed.
  const W key = isHigh ? bin.low + bin.span : lesser(bin.low, ~W{1});
  return {key, bin.count > kMostInBin || key == ~W{0}};
}

// Moves the search into the list that the previous round made. It gives false, and changes nothing,
// if the bracket missed or the list overflowed.
HIPSORT_DEVICE bool enterList(QuantileSearch& search, const uint32_t (&counts)[kBracketCounts],
                              uint32_t capacity) {
  const uint32_t before = counts[kBeforeListed];
  const uint32_t size = counts[kListed] + kBracketEnds;
  if (search.lower < before - counts[kEqualToLow] || size > capacity ||
      search.upper >= before + counts[kListed] + counts[kEqualToHigh]) {
    return false;
  }
  // The list's one copy of each end stands for all keys that were counted as equal to it.
  search.lower = lesser(greater(search.lower + 1, before) - before, size - 1);
  search.upper = lesser(greater(search.upper + 1, before) - before, size - 1);
  search.size = size;
  return true;
}

// One block's step in one search: an end of the next bracket, or the result.
template <class Key>
HIPSORT_DEVICE void advanceSearch(const BracketRound<Key>& round, size_t segment, uint32_t quantile,
                                  unsigned end, BlockSelect<Word<Key>>& block) {
  using W = Word<Key>;
  const QuantileJob<Key>& job = round.job;
  const uint32_t which = round.firstQuantile + quantile;
  const bool isFirst = round.number == 0;
  Bracket& next = round.bracketOf(round.number, segment, quantile);
  const Bracket& previous = round.bracketOf(round.number + 1, segment, quantile);
  KeyRow<Key> row = round.rowOf(round.number, segment, quantile);
  vendor::awaitPreviousKernel();

  QuantileSearch search{row.size, {}, 0, 0, 0};
  if (!isFirst) search = previous.search;
  if (search.isDone != 0) {
    if (end == 0 && threadIdx.x == 0) next.search = search;
    return;
  }
  if (round.number == 1) {
    const uint32_t length = search.size - previous.counts[kMasked];
    search.counted = {length, length - previous.counts[kNans]};
    const QuantilePlace place = job.placeOf(which, search.counted.numbers);
    search.lower = place.lower;
    search.upper = place.upper;
  }
  const bool missed = !isFirst && !enterList(search, previous.counts, row.size);
  if (missed) row = round.rowOf(round.number - 1, segment, quantile);
  row.size = search.size;
  search.isDone = missed || round.isLast ||
                  (!isFirst && row.size <= kSampleThreads * KeyRow<Key>::kStreamedKeys);
  if (end == 0 && threadIdx.x == 0) next.search = search;

  if (search.isDone == 0) {
    const float share = isFirst
                            ? static_cast<float>(job.op.wanted.fractionAt(which))
                            : static_cast<float>(search.lower) / static_cast<float>(search.size);
    const BracketEnd chosen = chooseEnd(block, row, share, end == 1);
    if (end == 0 && threadIdx.x < kBracketCounts) next.counts[threadIdx.x] = 0;
    if (threadIdx.x > 0) return;
    // One by one, since AMD's compiler would copy the padding through memory.
    next.ends[end].key = chosen.key;
    next.ends[end].isTied = chosen.isTied;
    round.listOf(round.number + 1, segment, quantile)[end] =
        row.order.decode(static_cast<W>(chosen.key));
  } else if (end == 0) {
    const Range<W> range{missed ? 0 : static_cast<W>(previous.ends[0].key),
                         missed ? row.order.last : static_cast<W>(previous.ends[1].key)};
    const QuantilePlace place = job.placeOf(which, search.counted.numbers);
    KeyPair<W> pair{};
    __syncthreads();  // For the zeros of the histogram.
    if (search.counted.numbers > 0) {
      constexpr unsigned kTileKeys = KeyRow<Key>::kStreamedKeys;
      pair = row.size <= blockDim.x * kTileKeys
                 ? block.select(row.template load<kTileKeys>(), block.binOf(range), search.lower,
                                search.upper)
                 : block.select(row, block.binOf(range), search.lower, search.upper);
    }
    if (threadIdx.x == 0) job.store(segment, which, search.counted, place, pair);
  }
}

// The grid has a block for each end of each bracket, or in the last round for each search.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostQuantileThreads, 1)
    chooseBracketKernel(Launch launch, const BracketRound<Key> round, ChunkQueue segments) {
  __shared__ typename BlockSelect<Word<Key>>::Shared shared;
  BlockSelect<Word<Key>> block(shared);
  const auto number = static_cast<uint32_t>(launch.block());
  const uint32_t search = round.isLast ? number : number / kBracketEnds;
  const uint32_t listed = search / round.quantiles;
  // Once this first kernel has waited, the later ones may read the input and the partition at once.
  if (round.number == 0) vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (round.job.hasBadOffsets() || listed >= segments.size()) return vendor::awaitPreviousKernel();
  advanceSearch(round, segments[listed].segment, search - listed * round.quantiles,
                round.isLast ? 0 : number % kBracketEnds, block);
}

}  // namespace hipsort::gpu
