// A row's keys in a block's registers, for work that doesn't depend on their positions.
#pragma once

#include "common/key_order.h"
#include "gpu/block/aligned_row.h"
#include "gpu/block/block_scan.h"
#include "gpu/vendor/instructions.h"
#include "ops/mask.h"

namespace hipsort::gpu {

// Numbers become the keys from 0 to `last`, in order. The NaNs of both signs lie above those, each
// with a key of its own. That takes half the instructions of a KeyOrder.
template <class Key>
struct NumberOrder {
  using W = Word<Key>;
  using Signed = std::make_signed_t<W>;

  W negativeFlip;
  W first;
  W last;

  static NumberOrder of(DType dtype) {
    constexpr W kAll = KeyOrder<Key>::kLast;
    if (infoOf(dtype).kind == NumberKind::Unsigned) return {~kAll, 0, kAll};
    const auto order = KeyOrder<Key>::of(dtype, {}, Zeros::Signed);
    const W most = order.infinity;
    return {static_cast<W>(order.floatMask >> 1), ~most, 2 * most + 1};
  }

  HIPSORT_DEVICE W encode(Key bits) const {
    return flipped(static_cast<W>(Signed{static_cast<std::make_signed_t<Key>>(bits)})) - first;
  }
  HIPSORT_DEVICE Key decode(W key) const { return static_cast<Key>(flipped(key + first)); }

 private:
  HIPSORT_DEVICE W flipped(W word) const {
    return word ^ (static_cast<W>(static_cast<Signed>(word) >> (8 * sizeof(W) - 1)) & negativeFlip);
  }
};

// One thread's keys: up to kSize in groups of kGroup, and perhaps one more.
template <class W, unsigned kSize, unsigned kGroup>
struct KeyTile {
  W keys[kSize + 1];
  unsigned groups;
  bool hasExtra;
  uint32_t valid;  // A bit for each key that isn't masked. The others are all ones.
  Range<W> range;  // It covers what the masked keys were, too.

  template <class Visit>
  HIPSORT_DEVICE void forEachIndex(const Visit& visit) const {
#pragma unroll
    for (unsigned group = 0; group < kSize / kGroup; ++group) {
      if (group >= groups) break;
#pragma unroll
      for (unsigned i = 0; i < kGroup; ++i) visit(group * kGroup + i);
    }
    if (hasExtra) visit(kSize);
  }

  // A block that holds all its keys has one tile in each thread.
  template <class Visit>
  HIPSORT_DEVICE void forEachTile(const Visit& visit) const {
    visit(*this);
  }

  HIPSORT_DEVICE uint32_t present() const {
    return lowBits(groups * kGroup) | (hasExtra ? 1U << kSize : 0);
  }

  // Turns the loaded elements into keys.
  template <class Key>
  HIPSORT_DEVICE void encode(NumberOrder<Key> order) {
    range = {~W{0}, 0};
    forEachIndex([&](unsigned i) {
      keys[i] = order.encode(static_cast<Key>(keys[i]));
      range = {lesser(range.least, keys[i]), greater(range.most, keys[i])};
    });
    valid = present();
  }

  HIPSORT_DEVICE void keepOnly(uint32_t allowed) {
    valid &= allowed;
    forEachIndex([&](unsigned i) { keys[i] = (allowed >> i & 1) != 0 ? keys[i] : ~W{0}; });
  }

  template <class Test>
  HIPSORT_DEVICE uint32_t maskOf(const Test& test) const {
    uint32_t mask = 0;
    forEachIndex([&](unsigned i) {
      if (test(keys[i])) mask |= 1U << i;
    });
    return mask & valid;
  }

  HIPSORT_DEVICE void copy(uint32_t mask, W* to) const {
    forEachIndex([&](unsigned i) {
      if ((mask >> i & 1) != 0) *to++ = keys[i];
    });
  }
};

// `size` elements of an array, from position `first` on. The whole block calls each member.
template <class Key>
struct KeyRow {
  using W = Word<Key>;
  static constexpr unsigned kElements = Vector<Key>::kElements;
  static constexpr unsigned kStreamedKeys = sizeof(Key) == 8 ? 8 : 16;  // In a tile.

  const Key* array;
  const uint32_t* mask;
  size_t first;
  uint32_t size;
  NumberOrder<Key> order;

  // The hint moves the code for masks off the usual path.
  HIPSORT_DEVICE bool isMasked() const { return __builtin_expect(mask != nullptr, 0) != 0; }

  HIPSORT_DEVICE KeyRow slice(uint32_t start, uint32_t most) const {
    return {array, mask, first + start, lesser(size - start, most), order};
  }

  // A thread's groups are the row's aligned vectors, from number `start` on. The few elements
  // before and after all those are the extra keys of the first tiles.
  template <unsigned kSize = kThreadTileKeys>
  HIPSORT_DEVICE KeyTile<W, kSize, kElements> load(uint32_t start = 0) const {
    const Key* const data = array + first;
    const uint32_t extraAt = threadIdx.x + (threadIdx.x < head() ? 0 : vectors() * kElements);
    const auto* const whole =
        vendor::keptInRegisters(reinterpret_cast<const uint4*>(data + head()));
    const auto vectorOf = [&](unsigned group) { return start + group * blockDim.x + threadIdx.x; };

    KeyTile<W, kSize, kElements> tile{};
    Vector<Key> loaded[kSize / kElements]{};
    tile.hasExtra = start == 0 && extraAt < size;
    if (tile.hasExtra) tile.keys[kSize] = data[extraAt];
#pragma unroll
    for (unsigned group = 0; group < kSize / kElements; ++group) {
      if (vectorOf(group) >= vectors()) continue;
      loaded[group] = {whole[vectorOf(group)]};
      tile.groups = group + 1;
    }
#pragma unroll
    for (unsigned i = 0; i < kSize; ++i) tile.keys[i] = loaded[i / kElements][i % kElements];
    tile.encode(order);
    if (isMasked()) {
      uint32_t allowed = tile.hasExtra && isSet(mask, first + extraAt) ? 1U << kSize : 0;
#pragma unroll 1
      for (unsigned group = 0; group < tile.groups; ++group) {
        const uint32_t at = head() + vectorOf(group) * kElements;
        allowed |= bitsAt(mask, first + at, kElements) << group * kElements;
      }
      tile.keepOnly(allowed);
    }
    return tile;
  }

  // Loads the row anew, whatever its size.
  template <class Visit>
  HIPSORT_DEVICE void forEachTile(const Visit& visit) const {
    uint32_t start = 0;
#pragma unroll 1
    do {
      visit(load<kStreamedKeys>(start));
      start += blockDim.x * (kStreamedKeys / kElements);
    } while (start < vectors());
  }

 private:
  HIPSORT_DEVICE uint32_t head() const {
    return lesser((kElements - AlignedRow<Key>::of(array + first, 0, 0).begin) % kElements, size);
  }
  HIPSORT_DEVICE uint32_t vectors() const { return (size - head()) / kElements; }
};

}  // namespace hipsort::gpu
