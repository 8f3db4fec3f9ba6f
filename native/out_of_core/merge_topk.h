// Merges the top-k of each stretch of an array into the top-k of the whole, row by row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/key_order.h"

namespace hipsort {

// Each row has `width` candidates, in any order.
struct TopkPart {
  const void* values;
  const void* indices;  // Counted from `start`, or -1 for a filler.
  DType indexType;
  size_t width;
  uint64_t start;
};

struct TopkMerge {
  std::vector<TopkPart> parts;
  DType dtype;
  Order order;
  size_t rows;
  size_t k;  // At most the sum of the widths.
  void* values;
  double* indices;
};

// Throws for an index that is out of range, and for a position that a row holds twice.
void mergeTopk(const TopkMerge& merge);

}  // namespace hipsort
