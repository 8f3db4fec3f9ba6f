// Histograms of softmax weights within a block, and the search of their cumulative sum.
#pragma once

#include "gpu/ops/sampling/row_reader.h"
#include "sampling/filters.h"

namespace hipsort::gpu {

inline constexpr unsigned kFullRowThreads = 256;
inline constexpr unsigned kBinsPerThread = kBins / kFullRowThreads;

// A histogram in shared memory, where 64-bit atomics would be a loop.
template <unsigned kSize>
struct Histogram {
  uint32_t low[kSize];
  uint32_t high[kSize];

  HIPSORT_DEVICE void clear(uint32_t bin) { low[bin] = high[bin] = 0; }

  // For a block of kFullRowThreads.
  HIPSORT_DEVICE void clear() {
#pragma unroll
    for (unsigned first = 0; first < kSize; first += kFullRowThreads) clear(first + threadIdx.x);
  }

  HIPSORT_DEVICE void add(uint32_t bin, uint64_t weight) {
    if (weight == 0) return;
    const auto word = static_cast<uint32_t>(weight);
    const uint32_t overflow = atomicAdd(&low[bin], word) + word < word ? 1 : 0;
    const uint32_t rest = static_cast<uint32_t>(weight >> 32) + overflow;
    if (rest != 0) atomicAdd(&high[bin], rest);
  }

  HIPSORT_DEVICE uint64_t operator[](uint32_t bin) const {
    return uint64_t{high[bin]} << 32 | low[bin];
  }
};

// The first term at which a running sum reaches a value, and what it must add to get there.
struct Crossing {
  static constexpr uint32_t kNever = ~0U;

  uint32_t number;
  uint64_t left;
  uint64_t term;
};

// A block's terms, with kPer in a row for each thread. Every thread calls each member.
template <unsigned kPer>
class CumulativeSearch {
 public:
  // Calls termAt(i) for each i below kPer.
  template <class TermAt>
  HIPSORT_DEVICE CumulativeSearch(BlockScan& blockScan, const TermAt& termAt) {
    uint64_t sum = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) sum += own_[i] = termAt(i);
    prefix_ = blockScan.scan(sum);
  }

  HIPSORT_DEVICE uint64_t total() const { return prefix_.total; }

  // `target` is above zero. `found` is in shared memory.
  HIPSORT_DEVICE Crossing crossingOf(uint64_t target, Crossing& found) const {
    if (target > prefix_.total) return {Crossing::kNever, target - prefix_.total, 0};
    uint64_t before = prefix_.before;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if (before < target && target <= before + own_[i]) {
        found = {threadIdx.x * kPer + i, target - before, own_[i]};
      }
      before += own_[i];
    }
    __syncthreads();
    return found;
  }

 private:
  uint64_t own_[kPer];
  Prefix<uint64_t> prefix_;
};

}  // namespace hipsort::gpu
