// Runs of consecutive keys that one thread holds in registers.
#pragma once

#include "common/key_order.h"
#include "common/portable.h"
#include "gpu/block/row_mask.h"

namespace hipsort::gpu {

inline constexpr uint32_t kWholeThreadTile = (1U << kThreadTileKeys) - 1;

template <class Key>
struct ThreadTile {
  Word<Key> keys[kThreadTileKeys];
  uint32_t valid;  // A bit for each key inside the row. The others hold the last possible key.

  // `first` is a multiple of kThreadTileKeys. Past the row's end, only `valid` is set.
  HIPSORT_DEVICE void load(AlignedRow<Key> row, KeyOrder<Key> order, uint32_t first) {
    valid = 0;
    if (first >= row.end) return;
    constexpr unsigned kElements = Vector<Key>::kElements;
    Vector<Key> vectors[kThreadTileKeys / kElements];
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys / kElements; ++i) {
      vectors[i] = row.load(lesser(first / kElements + i, row.lastVector()));
    }
    encode(vectors, order);
    valid =
        kWholeThreadTile >> (kThreadTileKeys - lesser(row.end - first, uint32_t{kThreadTileKeys}));
    if (first == 0) valid &= kWholeThreadTile << row.begin;
    if (valid == kWholeThreadTile && first + kThreadTileKeys <= row.limit) return;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if (first + i >= row.limit) keys[i] = KeyOrder<Key>::kLast;
      if ((valid >> i & 1) == 0) keys[i] = ~Word<Key>{0};
    }
  }

  template <unsigned kVectors>
  HIPSORT_DEVICE void encode(const Vector<Key> (&vectors)[kVectors], KeyOrder<Key> order) {
    constexpr unsigned kElements = Vector<Key>::kElements;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) keys[i] = vectors[i / kElements][i % kElements];
    if (order.flip != 0) {
#pragma unroll
      for (Word<Key>& key : keys) key = order.encode(static_cast<Key>(key));
    }
  }

  HIPSORT_DEVICE void keepOnly(uint32_t kept) {
    valid &= kept;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if ((valid >> i & 1) == 0) keys[i] = ~Word<Key>{0};
    }
  }

  HIPSORT_DEVICE Word<Key> least() const {
    Word<Key> found = keys[0];
#pragma unroll
    for (const Word<Key> key : keys) found = lesser(found, key);
    return found;
  }

  // Of the valid keys.
  HIPSORT_DEVICE Word<Key> greatest() const {
    Word<Key> found = 0;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if ((valid >> i & 1) != 0) found = greater(found, keys[i]);
    }
    return found;
  }

  template <class Test>
  HIPSORT_DEVICE uint32_t maskOf(const Test& test) const {
    if (valid == 0) return 0;
    uint32_t mask = 0;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) mask |= test(keys[i]) ? 1U << i : 0;
    return mask & valid;
  }
};

// A filter changes a tile that was just loaded from position `first`. This one gives the last key
// to what a mask rules out.
struct MaskedLast {
  RowMask mask;

  static HIPSORT_DEVICE bool removesKeys() { return false; }

  template <class Key>
  HIPSORT_DEVICE void operator()(ThreadTile<Key>& tile, uint32_t first) const {
    if (!mask.any() || tile.valid == 0) return;
    const uint32_t allowed = mask.bitsFrom(first);
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if ((allowed >> i & 1) == 0) tile.keys[i] |= KeyOrder<Key>::kLast;
    }
  }
};

// The keys that one block selects among, in index order: a whole row, or chosen groups of one.
template <class Key, class Filter = MaskedLast>
class ThreadTiles {
 public:
  HIPSORT_DEVICE ThreadTiles(AlignedRow<Key> row, KeyOrder<Key> order, Filter filter = {})
      : ThreadTiles(row, order, nullptr, 0, 0, filter) {}

  // The listed groups, of 2^tilesPerGroupLog2 tiles each. With null `groups`, the whole row.
  HIPSORT_DEVICE ThreadTiles(AlignedRow<Key> row, KeyOrder<Key> order, const uint32_t* groups,
                             uint32_t groupCount, unsigned tilesPerGroupLog2, Filter filter = {})
      : filter_(filter),
        row_(row),
        order_(order),
        groups_(groups),
        log2_(groups != nullptr ? tilesPerGroupLog2 : 0),
        count_(groups != nullptr ? groupCount << log2_ : ceilDiv(row.end, kThreadTileKeys)) {}

  HIPSORT_DEVICE uint32_t count() const { return count_; }

  // Only the row's first tile and its last two groups can have keys outside it.
  HIPSORT_DEVICE bool hasWholeTiles(uint32_t k) const {
    return !filter_.removesKeys() && count_ > k + (2U << log2_);
  }

  // The position of a tile's first key; past the row's end for a number past the last.
  HIPSORT_DEVICE uint32_t firstOf(uint32_t number) const {
    if (number >= count_) return ~0U;
    if (groups_ == nullptr) return number * kThreadTileKeys;
    return (groups_[number >> log2_] << log2_ | (number & ((1U << log2_) - 1))) * kThreadTileKeys;
  }

  // The latest tile stays in registers. So keys that fit the block are loaded only once, however
  // many sweeps there are.
  HIPSORT_DEVICE const ThreadTile<Key>& operator[](uint32_t number) {
    if (number != loaded_) {
      tile_.load(row_, order_, firstOf(number));
      filter_(tile_, firstOf(number));
    }
    loaded_ = number;
    return tile_;
  }

  // Visits each tile that has keys, in one thread of the block.
  template <class Visit>
  HIPSORT_DEVICE void sweep(const Visit& visit) {
    for (uint32_t number = threadIdx.x; number < count_; number += blockDim.x) {
      const ThreadTile<Key>& tile = (*this)[number];
      if (tile.valid != 0) visit(tile);
    }
  }

 private:
  Filter filter_;
  AlignedRow<Key> row_;
  KeyOrder<Key> order_;
  const uint32_t* groups_;
  unsigned log2_;
  uint32_t count_;
  uint32_t loaded_ = ~0U;
  ThreadTile<Key> tile_;
};

}  // namespace hipsort::gpu
