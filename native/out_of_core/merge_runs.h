// Merges the sorted runs of an array that is larger than its device, on all threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/key_order.h"

namespace hipsort {

inline constexpr size_t kMostRuns = 64;

struct SortedRun {
  const void* keys;
  const uint32_t* positions;  // Counted from `start`.
  uint32_t start;
  size_t length;
  size_t taken;  // By earlier steps.
};

// One step of a merge. With positions it follows `argsort`, and ties go to the earlier run.
// Without, it follows `sort`.
struct RunMergeStep {
  std::vector<SortedRun> runs;
  DType dtype;
  Order order;
  size_t count;  // At most what the runs have left.
  void* keys;    // One of these two may be null.
  uint32_t* positions;
};

// Writes the next `count` elements, and advances each run's `taken`.
void mergeRuns(RunMergeStep& step);

}  // namespace hipsort
