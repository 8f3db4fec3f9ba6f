// A key with its position. No two items of a row are equal, so every way of ordering them is
// stable.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gpu/planner/limits.h"
#include "gpu/vendor/vendor.h"

namespace hipsort::gpu {

// A key in a register.
template <class Key>
using Word = std::conditional_t<sizeof(Key) == 8, uint64_t, uint32_t>;

template <class T>
HIPSORT_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HIPSORT_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

HIPSORT_DEVICE unsigned bitWidth(uint32_t value) { return 32 - __clz(static_cast<int>(value)); }
HIPSORT_DEVICE unsigned bitWidth(uint64_t value) {
  return 64 - __clzll(static_cast<long long>(value));
}

struct NarrowItem {
  uint64_t bits;

  static HIPSORT_DEVICE NarrowItem of(uint32_t key, uint32_t index) {
    return {uint64_t{key} << 32 | index};
  }
  // Padding, which sorts after every real item, since every index is below 2^32 - 1.
  static HIPSORT_DEVICE NarrowItem last() { return {~uint64_t{0}}; }
  HIPSORT_DEVICE uint32_t key() const { return static_cast<uint32_t>(bits >> 32); }
  HIPSORT_DEVICE uint32_t index() const { return static_cast<uint32_t>(bits); }
  HIPSORT_DEVICE bool operator<(NarrowItem other) const { return bits < other.bits; }
};

// Three words rather than a padded 16 bytes, so that a third more fit in shared memory.
struct WideItem {
  uint32_t keyLow;
  uint32_t keyHigh;
  uint32_t position;

  static HIPSORT_DEVICE WideItem of(uint64_t key, uint32_t index) {
    return {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32), index};
  }
  static HIPSORT_DEVICE WideItem last() { return {~0U, ~0U, ~0U}; }
  HIPSORT_DEVICE uint64_t key() const { return uint64_t{keyHigh} << 32 | keyLow; }
  HIPSORT_DEVICE uint32_t index() const { return position; }
  HIPSORT_DEVICE bool operator<(WideItem other) const {
    return key() == other.key() ? position < other.position : key() < other.key();
  }
};

// `condition ? a : b`, word by word: choosing between the structs would put them in memory.
HIPSORT_DEVICE NarrowItem pick(bool condition, NarrowItem a, NarrowItem b) {
  return {condition ? a.bits : b.bits};
}
HIPSORT_DEVICE WideItem pick(bool condition, WideItem a, WideItem b) {
  return {condition ? a.keyLow : b.keyLow, condition ? a.keyHigh : b.keyHigh,
          condition ? a.position : b.position};
}

template <class T>
HIPSORT_DEVICE bool isPadding(T item) {
  return item.index() == ~0U;
}

template <class Key>
using Item = std::conditional_t<sizeof(Key) == 8, WideItem, NarrowItem>;

}  // namespace hipsort::gpu
