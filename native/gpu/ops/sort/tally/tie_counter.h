// Ranks each element among the earlier ones of its span that have the same slot of a hash table.
#pragma once

#include "gpu/ops/sort/tally/key_table.h"

namespace hipsort::gpu {

inline constexpr unsigned kSpanSubgroups = kSpanThreads / kSubgroupLanes;

// It takes the span tile by tile. The whole block calls each member.
class TieCounter {
 public:
  static constexpr unsigned kTurns = 7;  // A subgroup's count in a tile fits a byte.

  // Each slot's.
  struct Shared {
    Four<uint32_t> inTile[kBoundedSlots];  // A signed byte for each subgroup, from -128 up.
    uint32_t earlier[kBoundedSlots];
  };

  HIPSORT_DEVICE TieCounter(Shared& shared, uint32_t slots) : shared_(shared), slots_(slots) {
    for (uint32_t slot = threadIdx.x; slot < slots; slot += kSpanThreads) restart(slot, 0);
  }

  // A subgroup holds consecutive elements, 32 in each turn. A barrier must come before each call.
  HIPSORT_DEVICE void count(const uint32_t (&slots)[kTurns], unsigned turns,
                            uint32_t (&ties)[kTurns]) {
    const unsigned subgroup = threadIdx.x / kSubgroupLanes;
    const uint32_t lanesBefore = (1U << threadIdx.x % kSubgroupLanes) - 1;
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      if (i >= turns) break;
      int8_t& counter = reinterpret_cast<int8_t*>(&shared_.inTile[slots[i]])[subgroup];
      const uint32_t peers = slots_ == 1 << kLeastSlotBits
                                 ? vendor::subgroupPeers<kLeastSlotBits>(slots[i])
                                 : vendor::subgroupPeers<kMostSlotBits - 1>(slots[i]);
      // The first of the peers counts for them all.
      uint32_t before = 0;
      if ((peers & lanesBefore) == 0) {
        before = counter + kBias;
        counter = static_cast<int8_t>(counter + __popc(peers));
      }
      vendor::reconverge();
      ties[i] = vendor::shuffleFrom(before, __ffs(static_cast<int>(peers)) - 1) +
                __popc(peers & lanesBefore);
    }
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      if (i < turns) ties[i] += countBefore(slots[i], subgroup);
    }
  }

  HIPSORT_DEVICE void endTile() {
    __syncthreads();
    for (uint32_t slot = threadIdx.x; slot < slots_; slot += kSpanThreads) {
      restart(slot, countBefore(slot, kSpanSubgroups));
    }
    __syncthreads();
  }

 private:
  static constexpr int32_t kBias = 128;

  HIPSORT_DEVICE void restart(uint32_t slot, uint32_t earlier) {
    constexpr uint32_t kNone = kBias * 0x01010101U;
    shared_.inTile[slot] = {{kNone, kNone, kNone, kNone}};
    shared_.earlier[slot] = earlier;
  }

  HIPSORT_DEVICE uint32_t countBefore(uint32_t slot, unsigned subgroup) const {
    const Four<uint32_t> bytes = shared_.inTile[slot];
    auto sum = static_cast<int32_t>(kBias * subgroup);
#pragma unroll
    for (unsigned word = 0; word < 4; ++word) {
      const uint32_t ones = 0x01010101U & lowBits(8 * (subgroup - lesser(subgroup, 4 * word)));
      sum = vendor::addByteProducts(sum, bytes.values[word], ones);
    }
    return shared_.earlier[slot] + sum;
  }

  Shared& shared_;
  uint32_t slots_;
};

}  // namespace hipsort::gpu
