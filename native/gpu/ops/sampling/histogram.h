// Sums of 64-bit shares within a block, and the search for where they reach a value.
#pragma once

#include "gpu/ops/sampling/chunks.h"
#include "ops/sampling/filters.h"

namespace hipsort::gpu {

inline constexpr unsigned kBinsPerThread = kBins / kChunkThreads;

// A histogram in shared memory, where 64-bit atomics would be a loop.
template <unsigned kSize>
struct Tally {
  uint32_t low[kSize];
  uint32_t high[kSize];

  HIPSORT_DEVICE void clear() {
    for (unsigned bin = threadIdx.x; bin < kSize; bin += kChunkThreads) low[bin] = high[bin] = 0;
  }

  HIPSORT_DEVICE void add(uint32_t bin, uint64_t share) {
    if (share == 0) return;
    const auto word = static_cast<uint32_t>(share);
    const uint32_t carry = atomicAdd(&low[bin], word) + word < word ? 1 : 0;
    const uint32_t rest = static_cast<uint32_t>(share >> 32) + carry;
    if (rest != 0) atomicAdd(&high[bin], rest);
  }

  HIPSORT_DEVICE uint64_t operator[](uint32_t bin) const {
    return uint64_t{high[bin]} << 32 | low[bin];
  }
};

// The first share at which a running sum reaches a value, and what it must add to get there.
struct Reached {
  static constexpr uint32_t kNever = ~0U;

  uint32_t number;
  uint64_t left;
};

// A block's shares, with kPer in a row for each thread. Every thread calls each member.
template <unsigned kPer>
class Shares {
 public:
  // Calls shareAt(i) for each i below kPer.
  template <class ShareAt>
  HIPSORT_DEVICE Shares(Collective& collective, const ShareAt& shareAt) {
    uint64_t sum = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) sum += own_[i] = shareAt(i);
    prefix_ = collective.scan(sum);
  }

  HIPSORT_DEVICE uint64_t total() const { return prefix_.total; }

  // `wanted` is above zero. `found` is in shared memory.
  HIPSORT_DEVICE Reached reach(uint64_t wanted, Reached& found) const {
    if (wanted > prefix_.total) return {Reached::kNever, wanted - prefix_.total};
    uint64_t before = prefix_.before;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if (before < wanted && wanted <= before + own_[i]) {
        found = {threadIdx.x * kPer + i, wanted - before};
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
