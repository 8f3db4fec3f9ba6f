// sort, argsort and sortPairs, of rows and of segments.
#pragma once

#include "common/key_order.h"
#include "ops/mask.h"
#include "ops/segments.h"

namespace hipsort {

struct ArgSort {
  Rows input;
  Order order;
  int32_t* indices;
};

struct Sort {
  Rows input;
  Order order;
  void* values;  // May be the input itself.
};

struct SortPairs {
  Rows input;
  Order order;
  const void* payload;
  size_t payloadBytes;  // Of one element.
  void* sortedKeys;
  void* sortedPayload;
};

// Which elements of each segment count. With offsets, there is one flat mask, and nothing else.
struct Filter {
  Mask mask;
  size_t width = kMaxWidth;          // Of rows: at most their stride.
  const int32_t* lengths = nullptr;  // One outside `width` sets the segments' error word.
};

// Sorts segments, wholly or in part. With offsets, indices are positions in the whole array.
struct RaggedSort {
  Segments input;
  Order order;
  Zeros zeros;
  // A partial sort writes k elements a segment, filled up with index -1 and `filler`. A whole one
  // has k = 0, and copies what lies outside every segment.
  size_t k = 0;
  uint64_t filler = 0;

  // Null outputs aren't wanted. If `keys` is the only one, it may be the input itself.
  void* keys = nullptr;
  int32_t* indices = nullptr;
  void* sortedPayload = nullptr;

  const void* payload = nullptr;
  size_t payloadBytes = 0;

  Filter filter{};  // Only for a partial sort.
};

}  // namespace hipsort
