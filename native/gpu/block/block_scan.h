// Block scan and block reduce. Every thread of the block must take part in each.
#pragma once

#include "gpu/block/item.h"
#include "gpu/vendor/subgroup.h"

namespace hipsort::gpu {

using vendor::kSubgroupLanes;
using vendor::shuffleUp;
using vendor::shuffleXor;
using vendor::subgroupMin;
using vendor::subgroupScan;
using vendor::subgroupSum;

// Like subgroupBallot(), for code that the wave's other subgroup may not reach.
HIPSORT_DEVICE uint32_t votesOf(bool vote) {
  return subgroupSum(vote ? 1U << threadIdx.x % kSubgroupLanes : 0);
}

// The least of a subgroup's items, in every lane.
template <class T>
HIPSORT_DEVICE T leastItem(T item) {
  const auto key = subgroupMin(item.key());
  return T::of(key, subgroupMin(item.key() == key ? item.index() : ~0U));
}

template <class T>
struct Prefix {
  T before;
  T total;
};

template <class T>
struct Range {
  T least;
  T most;
};

// Each step costs one barrier: steps use two buffers in turn, so one may start while a slow thread
// still reads the last.
class BlockScan {
 public:
  struct Shared {
    uint64_t perSubgroup[2][2][kSubgroupLanes];
  };

  static_assert(sizeof(Shared) <= kBlockScanBytes);

  explicit HIPSORT_DEVICE BlockScan(Shared& shared) : shared_(shared) {}

  // Of uint32_t or uint64_t.
  template <class T>
  HIPSORT_DEVICE Prefix<T> scan(T value) {
    const T through = subgroupScan(value, [](T a, T b) { return a + b; });
    uint64_t* totals = nextBuffer()[0];
    if (lane() == kSubgroupLanes - 1) totals[subgroup()] = through;
    __syncthreads();
    const auto total = static_cast<T>(lane() < subgroups() ? totals[lane()] : 0);
    return {subgroupSum(lane() < subgroup() ? total : T{0}) + through - value, subgroupSum(total)};
  }

  HIPSORT_DEVICE uint64_t sum(uint64_t value) {
    const uint64_t ofSubgroup = subgroupSum(value);
    uint64_t* totals = nextBuffer()[0];
    if (lane() == 0) totals[subgroup()] = ofSubgroup;
    __syncthreads();
    return subgroupSum(lane() < subgroups() ? totals[lane()] : uint64_t{0});
  }

  // The union of the threads' ranges.
  template <class T>
  HIPSORT_DEVICE Range<T> unite(Range<T> range) {
    const T least = subgroupMin(range.least);
    const T notMost = subgroupMin(~range.most);
    auto& buffer = nextBuffer();
    if (lane() == 0) {
      buffer[0][subgroup()] = least;
      buffer[1][subgroup()] = notMost;
    }
    __syncthreads();
    const unsigned from = lane() < subgroups() ? lane() : 0;
    return {subgroupMin(static_cast<T>(buffer[0][from])),
            ~subgroupMin(static_cast<T>(buffer[1][from]))};
  }

 private:
  using Buffer = uint64_t[2][kSubgroupLanes];

  static HIPSORT_DEVICE unsigned lane() { return threadIdx.x % kSubgroupLanes; }
  static HIPSORT_DEVICE unsigned subgroup() { return threadIdx.x / kSubgroupLanes; }
  static HIPSORT_DEVICE unsigned subgroups() { return blockDim.x / kSubgroupLanes; }

  HIPSORT_DEVICE Buffer& nextBuffer() {
    turn_ ^= 1;
    return shared_.perSubgroup[turn_];
  }

  Shared& shared_;
  unsigned turn_ = 0;
};

}  // namespace hipsort::gpu
