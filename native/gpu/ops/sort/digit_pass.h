// Stable passes of a radix sort, whose number only the device knows. In each, tiles count their
// digits, the counts are scanned, and tiles scatter their items, so no block waits for another. The
// first pass turns each key into a 32-bit code, which the others move.
#pragma once

#include <bit>

#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/digit_counts.h"

namespace hipsort::gpu {

inline constexpr unsigned kMostPasses = 32 / kDigitBits;

// A key's code is (key - base) >> shift. The passes sort its lowest digits.
struct KeyDigits {
  uint64_t base;
  uint32_t shift;
  uint32_t passes;
  uint32_t bits;      // Of the greatest code, but at most those of the passes.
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

// How items lie between two passes. Scattered writes take most of a pass's time, and far longer
// into two arrays than into one. So an item is one word if it fits, and else two side by side.
struct ItemFormat {
  uint32_t droppedBits = 0;  // The code's lowest, which are done with.
  uint32_t indexBits = 0;    // Those below the code, in its word.
  bool isPair = false;       // The index has the second word.

  HIPSORT_DEVICE uint32_t wordOf(uint32_t code, uint32_t index) const {
    return code >> droppedBits << indexBits | index;
  }
  HIPSORT_DEVICE uint32_t codeOf(uint32_t word) const { return word >> indexBits << droppedBits; }
  HIPSORT_DEVICE uint32_t indexOf(uint32_t word) const { return word & ((1U << indexBits) - 1); }
  HIPSORT_DEVICE unsigned digitShift(unsigned pass) const {
    return kDigitBits * pass - droppedBits + indexBits;
  }
};

// Passes read one of the two arrays and write the other.
template <class T>
struct Planes {
  T* even;
  T* odd;

  HIPSORT_DEVICE T* operator[](unsigned number) const { return number % 2 ? odd : even; }
};

inline uint32_t indexBitsOf(size_t width) {
  return static_cast<uint32_t>(std::bit_width((width - 1) | 1));
}

struct PassArrays {
  const KeyDigits* digits;
  DigitCounts counts;
  // The first pass writes the even plane, and the last none. With indices, each has room for pairs.
  Planes<uint32_t> items;
  uint32_t indexBits;  // Zero if no indices are wanted.
  bool keepsCodes;     // Whether keys are wanted.

  HIPSORT_DEVICE ItemFormat formatBefore(unsigned pass, const KeyDigits& chosen) const {
    const uint32_t dropped = keepsCodes ? 0 : kDigitBits * pass;
    if (chosen.bits + indexBits > 32 + dropped) return {0, 0, true};
    return {dropped, indexBits, false};
  }
};

// With `kHasHighWords`, each item also carries the 32 bits above its digits, for a later sort.
// `arrays` then hold only its code.
template <class Key, bool kHasHighWords>
struct DigitPasses {
  KeyArray<Key> keys;
  PassArrays arrays;
  ItemWriter<Key> writer;  // For the last pass.
  // Each item's index above its high word. The last pass leaves only high words, in the even plane.
  Planes<uint64_t> rests{};
  // If given, a single pass marks the runs' heads in this cleared mask, and writes only their keys.
  uint32_t* heads = nullptr;

  // An earlier kernel must have set `digits`, and counted for the first pass if there is one.
  void enqueue(Queue& queue, unsigned mostPasses) const;
};

}  // namespace hipsort::gpu
