// A row seen through the aligned 16-byte vectors that cover it.
#pragma once

#include "gpu/block/item.h"
#include "gpu/planner/limits.h"

namespace hipsort::gpu {

template <class Key>
struct Vector {
  static constexpr unsigned kElements = kVectorBytes / sizeof(Key);
  uint4 words;

  HIPSORT_DEVICE uint32_t word(unsigned i) const {
    return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
  }

  HIPSORT_DEVICE Key operator[](unsigned i) const {
    if constexpr (sizeof(Key) == 8) {
      return uint64_t{word(2 * i + 1)} << 32 | word(2 * i);
    } else {
      constexpr unsigned kPerWord = 4 / sizeof(Key);
      return static_cast<Key>(word(i / kPerWord) >> (i % kPerWord * 8 * sizeof(Key)));
    }
  }
};

// How many of a row's elements count. A bad length stays inside the row.
HIPSORT_DEVICE uint32_t lengthOf(const int32_t* lengths, size_t row, uint32_t width) {
  return lengths != nullptr ? lesser(static_cast<uint32_t>(lengths[row]), width) : width;
}

// Positions count from the vector that the row starts in. The first and last vector may extend
// outside the row, but never outside its allocation, which is aligned at both ends.
template <class Key>
struct AlignedRow {
  const Key* base;
  uint32_t begin;
  uint32_t end;
  uint32_t limit;  // Keys from here on count as the last possible key.

  static HIPSORT_DEVICE AlignedRow of(const Key* row, uint32_t width, uint32_t length) {
    const auto begin =
        static_cast<uint32_t>(reinterpret_cast<uintptr_t>(row) % kVectorBytes / sizeof(Key));
    return {row - begin, begin, begin + width, begin + length};
  }

  HIPSORT_DEVICE uint32_t lastVector() const { return (end - 1) / Vector<Key>::kElements; }

  HIPSORT_DEVICE Vector<Key> load(uint32_t vector) const {
    return {reinterpret_cast<const uint4*>(base)[vector]};
  }
};

}  // namespace hipsort::gpu
