// A radix select in which each key has a weight. block/radix_select.h only counts keys. Even for
// counts it makes a draw a tenth slower, since it takes more registers than these kernels can
// spare.
#pragma once

#include <type_traits>

#include "gpu/ops/sampling/histogram.h"

namespace hipsort::gpu {

// In shared memory. The block's size is a power of two, and each of its threads has one bin.
// `Weight` is uint32_t or uint64_t.
template <class Weight, unsigned kMostThreads>
class WeightedSelect {
 public:
  static constexpr uint64_t kNever = ~uint64_t{0};

  // The rank at which the keys' weights add up to `left`, or kNever. It may give a greater rank, up
  // to which they add up to less than `left + slack`. No two keys have the same rank. The whole
  // block calls it.
  template <class ForEachKey, class RankOf, class WeightOf>
  HIPSORT_DEVICE uint64_t find(const ForEachKey& forEachKey, const RankOf& rankOf,
                               const WeightOf& weightOf, Weight left, BlockScan& blockScan,
                               Weight slack = 0) {
    for (Range<uint64_t> bounds{0, kNever};;) {
      bins_.clear(threadIdx.x);
      Range<uint64_t> range{kNever, 0};
      forEachKey([&](TokenKey key) {
        const uint64_t rank = rankOf(key);
        if (rank < bounds.least || rank > bounds.most) return;
        range = {lesser(range.least, rank), greater(range.most, rank)};
      });
      range = blockScan.unite(range);
      if (range.least == range.most && bounds.most != kNever) return range.least;

      const unsigned bits = bitWidth(range.most - range.least);
      const unsigned shift = bits - lesser(bits, bitWidth(uint32_t{blockDim.x} - 1));
      forEachKey([&](TokenKey key) {
        const uint64_t rank = rankOf(key);
        if (rank < range.least || rank > range.most) return;
        bins_.add(static_cast<uint32_t>((rank - range.least) >> shift), weightOf(key));
      });
      __syncthreads();

      const Weight own = bins_[threadIdx.x];
      const Prefix<Weight> prefix = blockScan.scan(own);
      if (prefix.total < left) return kNever;
      if (prefix.before < left && left <= prefix.before + own) {
        found_ = {threadIdx.x, prefix.before, own};
      }
      __syncthreads();

      const Bin bin = found_;
      left -= bin.before;
      bounds.least = range.least + (uint64_t{bin.number} << shift);
      bounds.most = bounds.least + lesser(range.most - bounds.least, (uint64_t{1} << shift) - 1);
      if (shift == 0 || bin.weight < left + slack) return bounds.most;
    }
  }

 private:
  struct Bin {
    uint32_t number;
    Weight before;
    Weight weight;
  };

  struct Counts {
    uint32_t words[kMostThreads];

    HIPSORT_DEVICE void clear(uint32_t bin) { words[bin] = 0; }
    HIPSORT_DEVICE void add(uint32_t bin, uint32_t count) { atomicAdd(&words[bin], count); }
    HIPSORT_DEVICE uint32_t operator[](uint32_t bin) const { return words[bin]; }
  };

  std::conditional_t<sizeof(Weight) == 8, Histogram<kMostThreads>, Counts> bins_;
  Bin found_;
};

}  // namespace hipsort::gpu
