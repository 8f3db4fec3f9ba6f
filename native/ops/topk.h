// Top-k of rows, of their first `lengths`, and of segments.
#pragma once

#include "common/key_order.h"
#include "ops/segments.h"
#include "ops/sort.h"

namespace hipsort {

struct TopK {
  Rows input;
  size_t k;  // From 1 to the width.
  Order order;
  bool sorted;
  void* values;
  int32_t* indices;
};

// Top-k of each row's first `lengths[row]` elements, filled up with index -1. k may exceed the
// width. A length outside the row sets `error`.
struct PrefixTopK {
  TopK topk;
  const int32_t* lengths;
  ErrorWord* error;

  uint64_t filler() const { return extremeBits(topk.input.dtype, topk.order.descending); }
};

// Top-k of each segment or masked row, filled up with index -1.
struct RaggedTopK {
  Segments input;
  size_t k;
  Order order;
  void* values;
  int32_t* indices;
  Filter filter{};

  RaggedSort asSort() const {
    return {.input = input,
            .order = order,
            .zeros = Zeros::Equal,
            .k = k,
            .filler = extremeBits(input.dtype, order.descending),
            .keys = values,
            .indices = indices,
            .filter = filter};
  }
};

}  // namespace hipsort
