// The positions of a mask's set bits. With a mask of where runs start, it is also how groupBy,
// unique and rank find their runs.
#pragma once

#include "common/error_word.h"
#include "ops/mask.h"

namespace hipsort {

struct NonZero {
  // The kind of an error whose number is not the count itself, but one that it exceeds.
  static constexpr uint32_t kCountIsHigher = 2;

  const uint32_t* mask;
  size_t words;  // From 0 to 2^26.
  size_t size;   // More set bits than this set `error`, and count as this many.
  int32_t* count;
  ErrorWord* error;

  int32_t* indices = nullptr;
  size_t slots = 0;  // Of `indices`. Those after the positions get `filler`.
  int32_t filler = -1;
  uint32_t* setBefore = nullptr;  // If wanted: for each word, the set bits of all earlier ones.
  // If given, the filler is the number of this mask's first `filler` bits that are set.
  IndexedMask fillerCounts{};
  // If wanted: a word of set bits, and then a mask of `size` bits, of which `count` are set.
  uint32_t* entries = nullptr;

  HIPSORT_PORTABLE size_t entryWords() const {
    return entries != nullptr ? 1 + maskWords(size) : 0;
  }

  HIPSORT_PORTABLE void storeEntries(size_t word, uint32_t total) const {
    const size_t set = total + kMaskBits;
    entries[word] = set > word * kMaskBits ? lowBits(set - word * kMaskBits) : 0;
  }

  HIPSORT_PORTABLE int32_t fillValue() const {
    return filler < 0 ? filler : static_cast<int32_t>(fillerCounts.count(0, filler));
  }

  HIPSORT_PORTABLE void report(uint32_t total) const {
    *count = static_cast<int32_t>(total < size ? total : size);
    if (total > size) *error = errorWordOf(static_cast<int32_t>(total));
  }
};

}  // namespace hipsort
