// Ragged sorts, sorts by several columns, scans and reductions. ops/operation.h says what a
// backend may trust.
#pragma once

#include <variant>
#include <vector>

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

// Top-k and the three sorts, of segments with offsets. Indices are positions in the whole array.
struct RaggedSort {
  Segments input;
  Order order;
  Zeros zeros;
  // Top-k writes k elements a segment, filled up with index -1 and `filler`. A sort has k = 0, and
  // copies what lies outside every segment.
  size_t k = 0;
  uint64_t filler = 0;

  // Null outputs aren't wanted. If `keys` is the only one, it may be the input itself.
  void* keys = nullptr;
  int32_t* indices = nullptr;
  void* sortedPayload = nullptr;

  const void* payload = nullptr;
  size_t payloadBytes = 0;
};

struct SortColumn {
  const void* data;
  DType dtype;
  Order order;
};

struct LexSort {
  std::vector<SortColumn> columns;  // The first decides first.
  size_t rows;
  size_t width;
  int32_t* indices;
};

// Elements outside every segment are copied, in the type of the sums.
struct Scan {
  Segments input;
  bool exclusive;
  void* sums;
};

enum class Reduction : uint8_t { Sum, Mean, ArgMax, ArgMin };

struct Reduce {
  Segments input;
  Reduction kind;
  void* results;
};

using PipelineOperation = std::variant<RaggedSort, LexSort, Scan, Reduce>;

}  // namespace hipsort
