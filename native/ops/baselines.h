// What the benchmark compares us with. Users can't call these.
#pragma once

#include <variant>

#include "ops/rows.h"

namespace hipsort {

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

using Baseline = std::variant<ReadOnce, VendorSort>;

}  // namespace hipsort
