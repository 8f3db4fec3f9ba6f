// Selects within one block. Histograms narrow the search down to a few keys, and those are listed
// and ranked by counting. `Tiles` is a KeyTile or a KeyRow.
#pragma once

#include "gpu/block/radix_select.h"
#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

// A range that holds all of a row's numbers, and their count.
template <class W>
struct RowSummary {
  Range<W> range;
  Counted counted;
};

// The whole block calls each member.
template <class W>
class BlockSelect {
  static constexpr unsigned kMostRanked = 256;

 public:
  struct Shared {
    alignas(kVectorBytes) W list[kMostRanked];
    uint32_t listed;
    typename RadixSelect<W>::Shared radixSelect;
  };

  static constexpr size_t sharedBytes(unsigned threads) {
    return offsetof(Shared, radixSelect) + RadixSelect<W>::sharedBytes(threads);
  }

  explicit HIPSORT_DEVICE BlockSelect(Shared& shared)
      : shared_(shared), radixSelect_(shared.radixSelect) {}

  // The tiles have `size` keys, of which those above `last` are NaN.
  template <class Tiles>
  HIPSORT_DEVICE RowSummary<W> summarise(const Tiles& tiles, uint32_t size, bool isMasked, W last) {
    return summarise(tiles, ownRange(tiles, [](W /*key*/) {}), size, isMasked, last);
  }

  // The same, and from the same read a histogram of all possible numbers. If each key is a number,
  // `bin` has the one at `place`.
  template <class Tiles>
  HIPSORT_DEVICE RowSummary<W> summariseAndNarrow(const Tiles& tiles, uint32_t size, bool isMasked,
                                                  W last, uint32_t place, KeyBin<W>& bin) {
    Range<W> own;
    __syncthreads();  // For the zeros of the histogram.
    bin = radixSelect_.refine({0, last, 0, 0}, place + 1,
                              [&](const auto& count) { own = ownRange(tiles, count); });
    const RowSummary<W> summary = summarise(tiles, own, size, isMasked, last);
    const W high = lesser<W>(bin.low + bin.span, summary.range.most);
    bin.low = greater(bin.low, summary.range.least);
    bin.span = high - bin.low;
    return summary;
  }

  static HIPSORT_DEVICE KeyBin<W> binOf(Range<W> range) {
    return {range.least, range.most - range.least, 0, ~0U};
  }

  // The part of a bin that has the key at `place` of the sorted order, and either at most `most`
  // keys or only equal ones.
  template <class Tiles>
  HIPSORT_DEVICE KeyBin<W> narrow(const Tiles& tiles, KeyBin<W> bin, uint32_t place,
                                  uint32_t most) {
#pragma unroll 1
    while (bin.span > 0 && bin.count > most) {
      bin = radixSelect_.refine(bin, place + 1, [&](const auto& count) {
        tiles.forEachTile(
            [&](const auto& tile) { tile.forEachIndex([&](unsigned i) { count(tile.keys[i]); }); });
      });
    }
    return bin;
  }

  // The keys at two places of the sorted order, which are equal or adjacent. `start` has the
  // lower one.
  template <class Tiles>
  HIPSORT_DEVICE KeyPair<W> select(const Tiles& tiles, KeyBin<W> start, uint32_t lower,
                                   uint32_t upper) {
    if (threadIdx.x == 0) shared_.listed = 0;
    if (start.count != ~0U) __syncthreads();
    const KeyBin<W> bin =
        narrow(tiles, start, lower, greater(blockDim.x / 4, unsigned{kSubgroupLanes}));
    KeyPair<W> pair{bin.low, bin.low};
    uint32_t known = lower + 1;  // The places that `pair` is right for.
    if (bin.span > 0) {
      const uint32_t listed = listKeysOf(tiles, bin);
      pair = rankListed(listed, lower - bin.before, upper - bin.before);
      known = bin.before + listed;
    }
    if (__builtin_expect(upper >= known, 0)) pair.upper = keyFrom(tiles, bin.low + bin.span, upper);
    return pair;
  }

 private:
  HIPSORT_DEVICE BlockScan& blockScan() { return radixSelect_.blockScan(); }

  template <class Tiles, class Visit>
  static HIPSORT_DEVICE Range<W> ownRange(const Tiles& tiles, const Visit& visit) {
    Range<W> range{~W{0}, 0};
    tiles.forEachTile([&](const auto& tile) {
      range = {lesser(range.least, tile.range.least), greater(range.most, tile.range.most)};
      tile.forEachIndex([&](unsigned i) { visit(tile.keys[i]); });
    });
    return range;
  }

  template <class Tiles>
  HIPSORT_DEVICE RowSummary<W> summarise(const Tiles& tiles, Range<W> range, uint32_t size,
                                         bool isMasked, W last) {
    range = blockScan().unite(range);
    if (__builtin_expect(!isMasked && range.most <= last, 1)) return {range, {size, size}};

    Counted own{};
    tiles.forEachTile([&](const auto& tile) {
      own.length += __popc(tile.valid);
      own.numbers += __popc(tile.maskOf([&](W key) { return key <= last; }));
    });
    const uint64_t counts = blockScan().sum(uint64_t{own.numbers} << 32 | own.length);
    return {{range.least, lesser(range.most, last)},
            {static_cast<uint32_t>(counts), static_cast<uint32_t>(counts >> 32)}};
  }

  template <class Tiles>
  HIPSORT_DEVICE uint32_t listKeysOf(const Tiles& tiles, KeyBin<W> bin) {
    tiles.forEachTile([&](const auto& tile) {
      const uint32_t inBin = tile.maskOf([&](W key) { return key - bin.low <= bin.span; });
      if (inBin == 0) return;
      // The list overflows only if the host has changed the row since the last read.
      const uint32_t at = atomicAdd(&shared_.listed, __popc(inBin));
      if (at + __popc(inBin) <= kMostRanked) tile.copy(inBin, shared_.list + at);
    });
    __syncthreads();
    return lesser(shared_.listed, uint32_t{kMostRanked});
  }

  // The key at a place is the greatest one that has no more than that many lesser keys.
  HIPSORT_DEVICE KeyPair<W> rankListed(uint32_t listed, uint32_t lower, uint32_t upper) {
    Range<W> found{~W{0}, 0};
    if (threadIdx.x < listed) {
      const W own = shared_.list[threadIdx.x];
      uint32_t below = 0;
#pragma unroll 4
      for (uint32_t i = 0; i < listed; ++i) below += shared_.list[i] < own ? 1 : 0;
      found = {below <= lower ? ~own : ~W{0}, below <= upper ? own : 0};
    }
    found = blockScan().unite(found);
    return {~found.least, found.most};
  }

  // The key at `place`, which is either `least` or the next greater one.
  template <class Tiles>
  HIPSORT_DEVICE W keyFrom(const Tiles& tiles, W least, uint32_t place) {
    uint32_t through = 0;
    W next = ~W{0};
    tiles.forEachTile([&](const auto& tile) {
      tile.forEachIndex([&](unsigned i) {
        through += tile.keys[i] <= least ? 1 : 0;
        next = tile.keys[i] <= least ? next : lesser(next, tile.keys[i]);
      });
    });
    if (blockScan().scan(through).total > place) return least;
    return blockScan().unite(Range<W>{next, 0}).least;
  }

  Shared& shared_;
  RadixSelect<W> radixSelect_;
};

}  // namespace hipsort::gpu
