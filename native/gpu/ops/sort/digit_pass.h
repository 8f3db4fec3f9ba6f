// Stable passes of a radix sort, whose number only the device knows. In each, tiles count their
// digits, the counts are scanned, and tiles scatter their items, so no block waits for another. The
// first pass turns each key into a 32-bit code, which the others move.
#pragma once

#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/digit_counts.h"

namespace hipsort::gpu {

inline constexpr unsigned kMostPasses = 32 / kDigitBits;

// A key's code is (key - base) >> shift. The passes sort its lowest digits.
struct KeyDigits {
  uint64_t base;
  uint32_t shift;
  uint32_t passes;
  uint32_t rotation;  // The first pass finds the counts of each digit so many places further on.

  template <class W>
  HIPSORT_DEVICE W codeOf(W key) const {
    return (key - static_cast<W>(base)) >> shift;
  }
};

template <class Key>
HIPSORT_DEVICE void countFirstDigits(const DigitCounts& counts, const TileSpan& span,
                                     const KeyArray<Key>& keys, const KeyDigits& digits) {
  countDigits(counts, span, keys.data, [&](auto& held) {
    keys.encode(held);
#pragma unroll
    for (Word<Key>& key : held) key = digits.codeOf(key);
  });
}

// Passes read one of the two arrays and write the other.
struct Planes {
  uint32_t* even;
  uint32_t* odd;

  HIPSORT_DEVICE uint32_t* operator[](unsigned number) const { return number % 2 ? odd : even; }
};

// With `kHasHighWords`, each item also carries the 32 bits above its digits, for a later sort.
// Otherwise the last pass gives its items to the writer.
template <class Key, bool kHasHighWords>
struct DigitPasses {
  KeyArray<Key> keys;
  const KeyDigits* digits;
  DigitCounts counts;
  Planes codes;    // The first pass writes the even plane, and the last none.
  Planes indices;  // The last pass writes the even plane of these two. Null if there are none.
  Planes highWords;
  ItemWriter<Key> writer;

  // An earlier kernel must have set `digits`, and counted for the first pass if there is one.
  void enqueue(Queue& queue, unsigned mostPasses) const;
};

}  // namespace hipsort::gpu
