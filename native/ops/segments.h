// An array as segments of any lengths.
#pragma once

#include "common/error_word.h"
#include "ops/rows.h"

namespace hipsort {

// An array cut into rows of one width, or at `offsets`. Those may hold any values at all, so a
// backend checks them first. If one is bad, it sets `error` and may leave the outputs unwritten.
struct Segments {
  const void* data;
  DType dtype;
  size_t length;           // At most kMaxWidth where there are offsets, and so is `count`.
  size_t count;            // May be zero.
  size_t longest;          // The width of a row; with offsets, what no segment exceeds.
  const int32_t* offsets;  // count + 1 of them, or null for rows.
  ErrorWord* error;

  // Segment s runs from boundary s to boundary s + 1.
  HIPSORT_PORTABLE size_t boundary(size_t number) const {
    return offsets != nullptr ? static_cast<size_t>(offsets[number]) : number * longest;
  }
};

}  // namespace hipsort
