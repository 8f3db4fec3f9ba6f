// Chooses how to sort whole rows. Long rows first have their keys examined on the device, since a
// narrow range or few distinct keys allow a cheaper sort.
#pragma once

#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {

// Whether the job reaches this crossover, and goes to a sort that can be skipped.
bool examinesKeys(const PartialSort& job, const Target& target, Crossover crossover);

// These two are for tallies that need no sort after them.
bool allowsTally(const Rows& input, const Target& target);
bool choosesHistogram(const Rows& input, const Target& target);  // For keys of 8 or 16 bits.

// The sort obeys `skip` only for a job that examinesKeys() accepts. Any other job is always sorted.
SkippableTask wholeSort(PartialSort job, const Target& target, const Marking& marking = {});

}  // namespace hipsort::gpu
