// The operations on rows of one width. operation.h says what a backend may trust.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "common/dtype.h"
#include "common/error_word.h"
#include "common/key_order.h"

namespace hipsort {

inline constexpr size_t kMaxWidth = INT32_MAX;

struct Rows {
  const void* data;
  DType dtype;
  size_t count;
  size_t width;   // At most kMaxWidth.
  size_t stride;  // Elements between row starts. Above `width` only for top-k of padded rows.
};

struct TopK {
  Rows input;
  size_t k;  // From 1 to the width.
  Order order;
  bool sorted;
  void* values;
  int32_t* indices;
};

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

// Index -1 gives zero bits. So does any other index outside the row, which also sets `error`.
struct Gather {
  Rows input;  // The width may be zero.
  const int32_t* indices;
  size_t indicesPerRow;
  void* values;
  ErrorWord* error;
};

// The benchmark's floor: reads every byte once and does as little else as it can.
struct ReadOnce {
  Rows input;
  uint32_t* sink;  // May be written, so that the reads can't be optimised away.
};

// A benchmark peer: one bare call of a GPU vendor's sort, on unsigned keys. Radix sorts all rows as
// one.
struct VendorSort {
  enum class Call : uint8_t { Radix, SegmentedRadix, SegmentedMerge };
  Call call;
  Rows input;
  int keyBits;
  const int32_t* payload;
  void* sortedKeys;
  int32_t* sortedPayload;
  const int32_t* offsets;  // Checked, or null for the rows.
  size_t segments;
};

using RowOperation = std::variant<TopK, ArgSort, Sort, SortPairs, Gather, ReadOnce, VendorSort>;

}  // namespace hipsort
