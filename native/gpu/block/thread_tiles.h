// Runs of consecutive keys that one thread holds in registers.
#pragma once

#include "common/key_order.h"
#include "common/portable.h"
#include "gpu/block/aligned_row.h"

namespace hipsort::gpu {

inline constexpr uint32_t kWholeSlab = (1U << kSlabKeys) - 1;

template <class Key>
struct Slab {
  Word<Key> keys[kSlabKeys];
  uint32_t valid;  // A bit for each key inside the row. The others hold the last possible key.

  // `first` is a multiple of kSlabKeys. Past the row's end, only `valid` is set.
  HIPSORT_DEVICE void load(AlignedRow<Key> row, KeyOrder<Key> order, uint32_t first) {
    valid = 0;
    if (first >= row.end) return;
    constexpr unsigned kElements = Vector<Key>::kElements;
    Vector<Key> vectors[kSlabKeys / kElements];
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys / kElements; ++i) {
      vectors[i] = row.load(lesser(first / kElements + i, row.lastVector()));
    }
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) keys[i] = vectors[i / kElements][i % kElements];
    if (order.flip != 0) {
#pragma unroll
      for (Word<Key>& key : keys) key = order.encode(static_cast<Key>(key));
    }
    valid = kWholeSlab >> (kSlabKeys - lesser(row.end - first, uint32_t{kSlabKeys}));
    if (first == 0) valid &= kWholeSlab << row.begin;
    if (valid == kWholeSlab && first + kSlabKeys <= row.limit) return;
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) {
      if (first + i >= row.limit) keys[i] = KeyOrder<Key>::kLast;
      if ((valid >> i & 1) == 0) keys[i] = ~Word<Key>{0};
    }
  }

  template <class Test>
  HIPSORT_DEVICE uint32_t maskOf(const Test& test) const {
    if (valid == 0) return 0;
    uint32_t mask = 0;
#pragma unroll
    for (unsigned i = 0; i < kSlabKeys; ++i) mask |= test(keys[i]) ? 1U << i : 0;
    return mask & valid;
  }
};

// The keys that one block selects among, in index order: a whole row, or chosen groups of one.
template <class Key>
class Slabs {
 public:
  // All of the row, or with `groups`, that many groups of 2^slabsPerGroupLog2 slabs.
  HIPSORT_DEVICE Slabs(AlignedRow<Key> row, KeyOrder<Key> order, const uint32_t* groups,
                       uint32_t groupCount, unsigned slabsPerGroupLog2)
      : row_(row),
        order_(order),
        groups_(groups),
        log2_(groups != nullptr ? slabsPerGroupLog2 : 0),
        count_(groups != nullptr ? groupCount << log2_ : ceilDiv(row.end, kSlabKeys)) {}

  HIPSORT_DEVICE uint32_t count() const { return count_; }

  // Only the row's first slab and its last two groups can have keys outside it.
  HIPSORT_DEVICE bool hasWholeSlabs(uint32_t wanted) const {
    return count_ > wanted + (2U << log2_);
  }

  // The position of a slab's first key; past the row's end for a number past the last.
  HIPSORT_DEVICE uint32_t firstOf(uint32_t number) const {
    if (number >= count_) return ~0U;
    if (groups_ == nullptr) return number * kSlabKeys;
    return (groups_[number >> log2_] << log2_ | (number & ((1U << log2_) - 1))) * kSlabKeys;
  }

  // The latest slab stays in registers. So keys that fit the block are loaded only once, however
  // many sweeps there are.
  HIPSORT_DEVICE const Slab<Key>& operator[](uint32_t number) {
    if (number != loaded_) slab_.load(row_, order_, firstOf(number));
    loaded_ = number;
    return slab_;
  }

  // Visits each slab that has keys, in one thread of the block.
  template <class Visit>
  HIPSORT_DEVICE void sweep(const Visit& visit) {
    for (uint32_t number = threadIdx.x; number < count_; number += blockDim.x) {
      const Slab<Key>& slab = (*this)[number];
      if (slab.valid != 0) visit(slab);
    }
  }

 private:
  AlignedRow<Key> row_;
  KeyOrder<Key> order_;
  const uint32_t* groups_;
  unsigned log2_;
  uint32_t count_;
  uint32_t loaded_ = ~0U;
  Slab<Key> slab_;
};

}  // namespace hipsort::gpu
