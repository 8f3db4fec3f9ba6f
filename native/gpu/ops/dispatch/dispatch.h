// Sends a top-k or a sort of rows to one of the algorithms in select/ and sort/.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// Uses the algorithm that the planner chooses, or the one that the target forces.
Task preparePartialSort(PartialSort job, const Target& target);

// Follows a sorted top-k with a mask, and replaces the masked elements among its results.
Task repairMaskedResults(const PartialSort& job);

}  // namespace hipsort::gpu
