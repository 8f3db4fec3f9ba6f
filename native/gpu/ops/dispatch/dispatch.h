// Sends a top-k or a sort of rows to one of the algorithms in select/ and sort/.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

// Uses the algorithm that the planner chooses, or the one that the target forces.
Task preparePartialSort(PartialSort job, const Target& target);

}  // namespace hipsort::gpu
