// Where values would go in sorted rows.
#pragma once

#include "common/key_order.h"
#include "ops/rows.h"

namespace hipsort {

// Whatever the rows hold, each position is from 0 to their width.
struct SearchSorted {
  Rows input;  // The width may be zero.
  Order order;
  bool right;  // A value goes behind its ties.
  const void* values;
  size_t valuesPerRow;
  int32_t* positions;
};

}  // namespace hipsort
