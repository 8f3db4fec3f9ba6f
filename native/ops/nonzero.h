// The positions of a mask's set bits. With a mask of where runs start, it is also how groupBy,
// unique and rank find their runs.
#pragma once

#include "common/error_word.h"

namespace hipsort {

// The CPU backend's baseline has no instruction for it. Compilers for the GPUs know this form.
HIPSORT_ALWAYS_INLINE uint32_t popCount(uint32_t bits) {
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

struct NonZero {
  const uint32_t* mask;
  size_t words;  // From 0 to 2^26.
  size_t size;   // More set bits than this set `error`, and count as this many.
  int32_t* count;
  ErrorWord* error;

  int32_t* indices = nullptr;
  size_t slots = 0;  // Of `indices`. Those behind the positions get `filler`.
  int32_t filler = -1;
  uint32_t* setBefore = nullptr;  // If wanted: for each word, the set bits of all earlier ones.

  HIPSORT_PORTABLE void report(uint32_t total) const {
    *count = static_cast<int32_t>(total < size ? total : size);
    if (total > size) *error = errorWordOf(static_cast<int32_t>(total));
  }
};

}  // namespace hipsort
