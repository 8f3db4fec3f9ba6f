// Sends a top-k or a sort of rows to one of the algorithms in select/ and sort/.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// Uses the algorithm that the planner chooses, or the one that the target forces.
Task preparePartialSort(PartialSort job, const Target& target);

// For rows with a mask and no offsets. It takes scratch for a copy of the input.
Task maskedTopK(const RaggedSort& op, const Target& target);

}  // namespace hipsort::gpu
