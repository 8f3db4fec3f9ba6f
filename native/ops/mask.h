// The elements that count, as bits, lowest first. A null mask has every bit set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/portable.h"

namespace hipsort {

inline constexpr size_t kMaskBits = 32;  // In a word.

HIPSORT_PORTABLE constexpr size_t maskWords(size_t bits) {
  return (bits + kMaskBits - 1) / kMaskBits;
}

// Written out, since baseline x86-64 has no POPCNT. GPU compilers turn this idiom into one
// instruction.
HIPSORT_ALWAYS_INLINE uint32_t popCount(uint32_t bits) {
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

// A word whose lowest `count` bits are set.
HIPSORT_ALWAYS_INLINE uint32_t lowBits(size_t count) {
  return count < kMaskBits ? (1U << count) - 1 : ~0U;
}

HIPSORT_ALWAYS_INLINE bool isSet(const uint32_t* mask, size_t position) {
  return mask == nullptr || (mask[position / kMaskBits] >> position % kMaskBits & 1) != 0;
}

// From 1 to 32 bits of a mask, which may lie in two words.
HIPSORT_ALWAYS_INLINE uint32_t bitsAt(const uint32_t* mask, size_t first, size_t count) {
  if (mask == nullptr) return lowBits(count);
  const uint64_t pair = mask[first / kMaskBits] | uint64_t{mask[(first + count - 1) / kMaskBits]}
                                                      << kMaskBits;
  return static_cast<uint32_t>(pair >> first % kMaskBits) & lowBits(count);
}

// A mask of rows, as users have it: each row starts a new word.
struct Mask {
  const uint32_t* words = nullptr;
  size_t stride = 0;  // In words. Zero where one row's mask serves every row.

  HIPSORT_PORTABLE bool allows(size_t row, uint32_t column) const {
    return words == nullptr || (words[row * stride + column / 32] >> column % 32 & 1) != 0;
  }
};

// A flat mask with a rank index, which counts the set bits of any range in constant time.
struct IndexedMask {
  const uint32_t* words = nullptr;
  // For each word, the set bits of all earlier ones. Without it, every bit is counted.
  const uint32_t* setBefore = nullptr;

  HIPSORT_ALWAYS_INLINE uint32_t countThrough(size_t position) const {
    const size_t word = position / kMaskBits;
    return setBefore[word] + popCount(words[word] << (kMaskBits - 1 - position % kMaskBits));
  }

  HIPSORT_ALWAYS_INLINE size_t count(size_t first, size_t end) const {
    if (setBefore == nullptr || first == end) return end - first;
    const size_t set = countThrough(end - 1) - (first > 0 ? countThrough(first - 1) : 0);
    // Another thread may have changed a typed array's mask since it was indexed.
    return set < end - first ? set : end - first;
  }
};

}  // namespace hipsort
