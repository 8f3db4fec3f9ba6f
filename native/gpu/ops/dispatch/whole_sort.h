// Chooses how to sort whole rows. Long rows first have their keys examined on the device, since a
// narrow range or few distinct keys allow a cheaper sort.
#pragma once

#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {

// Examining the keys takes extra launches, which only a large job repays. These are the fewest
// elements for each compute unit, in the whole job and in one row.
struct LeastSize {
  size_t inAll;
  size_t inRow;
};

inline constexpr LeastSize kForRangeSort{8000, 2000};
// Floats of 32 bits or more seldom have a narrow range.
inline constexpr LeastSize kForRangeSortOfFloats{32000, 2000};
inline constexpr LeastSize kForTallyOfSort{4000, 0};
// Callers that look for runs of ties usually have many ties, so a tally pays at a smaller size.
inline constexpr LeastSize kForTallyOfRuns{1000, 0};

// Whether the job is that large, and goes to a sort that can be skipped.
bool looksAtKeys(const PartialSort& job, const Target& target, LeastSize least);

// The sort obeys `skip` only for a job that looksAtKeys() accepts. Any other job is always sorted.
SkippableTask wholeSort(PartialSort job, const Target& target, const Marking& marking = {});

}  // namespace hipsort::gpu
