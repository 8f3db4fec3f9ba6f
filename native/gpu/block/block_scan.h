// Scans and reductions over a block. Every thread of the block must take part in each.
#pragma once

#include "gpu/block/item.h"
#include "gpu/vendor/vendor.h"

namespace hipsort::gpu {

using vendor::kTeamLanes;
using vendor::shuffleUp;
using vendor::shuffleXor;
using vendor::teamMin;
using vendor::teamSum;

HIPSORT_DEVICE uint64_t shuffleXor(uint64_t value, unsigned mask) {
  return uint64_t{vendor::shuffleXor(static_cast<uint32_t>(value >> 32), mask)} << 32 |
         vendor::shuffleXor(static_cast<uint32_t>(value), mask);
}

HIPSORT_DEVICE uint64_t teamMin(uint64_t value) {
  const auto high = static_cast<uint32_t>(value >> 32);
  const uint32_t leastHigh = vendor::teamMin(high);
  return uint64_t{leastHigh} << 32 |
         vendor::teamMin(high == leastHigh ? static_cast<uint32_t>(value) : ~0U);
}

HIPSORT_DEVICE uint64_t shuffleUp(uint64_t value, unsigned distance) {
  return uint64_t{vendor::shuffleUp(static_cast<uint32_t>(value >> 32), distance)} << 32 |
         vendor::shuffleUp(static_cast<uint32_t>(value), distance);
}

// In three parts, each of which has room for a team's carries.
HIPSORT_DEVICE uint64_t teamSum(uint64_t value) {
  const auto part = [&](unsigned shift) {
    return uint64_t{vendor::teamSum(static_cast<uint32_t>(value >> shift) & 0x3FFFFF)} << shift;
  };
  return part(0) + part(22) + part(44);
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
class Collective {
 public:
  struct Shared {
    uint64_t perTeam[2][2][kTeamLanes];
  };

  explicit HIPSORT_DEVICE Collective(Shared& shared) : shared_(shared) {}

  // Of uint32_t or uint64_t.
  template <class T>
  HIPSORT_DEVICE Prefix<T> scan(T value) {
    T through = value;
#pragma unroll
    for (unsigned distance = 1; distance < kTeamLanes; distance *= 2) {
      const T other = shuffleUp(through, distance);
      if (lane() >= distance) through += other;
    }
    uint64_t* totals = nextBuffer()[0];
    if (lane() == kTeamLanes - 1) totals[team()] = through;
    __syncthreads();
    const auto total = static_cast<T>(lane() < teams() ? totals[lane()] : 0);
    return {teamSum(lane() < team() ? total : T{0}) + through - value, teamSum(total)};
  }

  HIPSORT_DEVICE uint64_t sum(uint64_t value) {
    const uint64_t ofTeam = teamSum(value);
    uint64_t* totals = nextBuffer()[0];
    if (lane() == 0) totals[team()] = ofTeam;
    __syncthreads();
    return teamSum(lane() < teams() ? totals[lane()] : uint64_t{0});
  }

  // The union of the threads' ranges.
  template <class T>
  HIPSORT_DEVICE Range<T> unite(Range<T> range) {
    const T least = teamMin(range.least);
    const T notMost = teamMin(~range.most);
    auto& buffer = nextBuffer();
    if (lane() == 0) {
      buffer[0][team()] = least;
      buffer[1][team()] = notMost;
    }
    __syncthreads();
    const unsigned from = lane() < teams() ? lane() : 0;
    return {teamMin(static_cast<T>(buffer[0][from])), ~teamMin(static_cast<T>(buffer[1][from]))};
  }

 private:
  using Buffer = uint64_t[2][kTeamLanes];

  static HIPSORT_DEVICE unsigned lane() { return threadIdx.x % kTeamLanes; }
  static HIPSORT_DEVICE unsigned team() { return threadIdx.x / kTeamLanes; }
  static HIPSORT_DEVICE unsigned teams() { return blockDim.x / kTeamLanes; }

  HIPSORT_DEVICE Buffer& nextBuffer() {
    turn_ ^= 1;
    return shared_.perTeam[turn_];
  }

  Shared& shared_;
  unsigned turn_ = 0;
};

}  // namespace hipsort::gpu
