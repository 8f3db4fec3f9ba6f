// The keys that one block selects among: a whole row, or chosen groups of one, in index order.
#pragma once

#include "core/key_order.h"
#include "core/portable.h"
#include "gpu/block/aligned_row.h"

namespace hipsort::gpu {

inline constexpr uint32_t kWholeSlab = (1U << kSlabKeys) - 1;

// The consecutive keys that one thread holds.
template <class Key>
struct Slab {
  Word<Key> keys[kSlabKeys];
  uint32_t first;  // The position of keys[0].
  uint32_t valid;  // A bit for each key inside the row. The others hold the last possible key.

  template <class Test>
  HIPSORT_DEVICE uint32_t maskOf(const Test& test) const {
    if (valid == 0) return 0;
    uint32_t mask = 0;
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) mask |= test(keys[i]) ? 1U << i : 0;
    return mask & valid;
  }
};

template <class Key>
class Slabs {
 public:
  // All of the row, or with `groups`, that many groups of 2^slabsPerGroupLog2 slabs.
  HIPSORT_DEVICE Slabs(AlignedRow<Key> row, KeyOrder<Key> order, const uint32_t* groups,
                       uint32_t groupCount, unsigned slabsPerGroupLog2)
      : row_(row),
        order_(order),
        groups_(groups),
        log2_(slabsPerGroupLog2),
        count_(groups != nullptr ? groupCount << log2_ : ceilDiv(row.end, kSlabKeys)) {}

  // The whole block calls `visit` the same number of times, so it may hold barriers. Keys that fit
  // the block's registers are loaded only once, however many sweeps there are.
  template <class Visit>
  HIPSORT_DEVICE void sweep(const Visit& visit) {
    for (uint32_t start = 0; start < count_; start += blockDim.x) {
      if (loaded_ != start) load(start + threadIdx.x);
      loaded_ = start;
      visit(slab_);
    }
  }

 private:
  HIPSORT_DEVICE void load(uint32_t number) {
    slab_.valid = 0;
    if (number >= count_) return;
    if (groups_ != nullptr)
      number = groups_[number >> log2_] << log2_ | (number & ((1U << log2_) - 1));
    const uint32_t first = slab_.first = number * kSlabKeys;
    if (first >= row_.end) return;

    constexpr unsigned kElements = Vector<Key>::kElements;
    Vector<Key> vectors[kSlabKeys / kElements];
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys / kElements; ++i) {
      vectors[i] = row_.load(lesser(first / kElements + i, row_.lastVector()));
    }
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) {
      slab_.keys[i] = order_.encode(vectors[i / kElements][i % kElements]);
    }
    slab_.valid = kWholeSlab >> (kSlabKeys - lesser(row_.end - first, uint32_t{kSlabKeys}));
    if (first == 0) slab_.valid &= kWholeSlab << row_.begin;
    if (slab_.valid == kWholeSlab) return;

#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) {
      if ((slab_.valid >> i & 1) == 0) slab_.keys[i] = ~Word<Key>{0};
    }
  }

  AlignedRow<Key> row_;
  KeyOrder<Key> order_;
  const uint32_t* groups_;
  unsigned log2_;
  uint32_t count_;
  uint32_t loaded_ = ~0U;
  Slab<Key> slab_;
};

}  // namespace hipsort::gpu
