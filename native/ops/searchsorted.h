// Where values would go in sorted rows.
#pragma once

#include "common/key_order.h"
#include "ops/mask.h"
#include "ops/rows.h"

namespace hipsort {

// Whatever the rows hold, each position is from 0 to their width.
struct SearchSorted {
  Rows input;  // The width may be zero.
  Order order;
  bool right;  // A value goes after its ties.
  const void* values;
  size_t valuesPerRow;
  int32_t* positions;
  const uint32_t* valid = nullptr;  // Flat. Clear bits at the end of a row shorten it.

  HIPSORT_PORTABLE uint32_t lengthOf(size_t row) const {
    const auto width = static_cast<uint32_t>(input.width);
    if (valid == nullptr) return width;
    uint32_t length = 0;
    for (uint32_t places = width + 1; places > 1; places -= places / 2) {
      if (isSet(valid, row * width + length + places / 2 - 1)) length += places / 2;
    }
    return length;
  }
};

}  // namespace hipsort
