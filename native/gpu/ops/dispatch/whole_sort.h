// Sorts of whole rows, which do only the work that the keys need where the rows are long.
#pragma once

#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {

// A look at the keys takes launches of its own, which only so many elements for each compute unit
// repay.
struct LeastSize {
  size_t inAll;
  size_t inRow;
};

inline constexpr LeastSize kForRangeSort{8000, 2000};
// Floats of 32 bits or more seldom have a narrow range.
inline constexpr LeastSize kForRangeSortOfFloats{32000, 2000};
inline constexpr LeastSize kForTallyOfSort{4000, 0};
// Keys that are searched for ties mostly have many, so a tally pays sooner.
inline constexpr LeastSize kForTallyOfRuns{1000, 0};

// Whether the job is that large, and goes to a sort that can be skipped.
bool looksAtKeys(const PartialSort& job, const Target& target, LeastSize least);

// Other jobs run even if they are to be skipped.
SkippableTask wholeSort(PartialSort job, const Target& target, const Marking& marking = {});

}  // namespace hipsort::gpu
