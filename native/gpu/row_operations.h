#pragma once

#include "gpu/operations.h"
#include "gpu/ordering.h"

namespace hipsort::gpu {

Task prepareFamily(const RowOperation& operation, const Target& target);

// Runs the algorithm that the planner picks.
Task prepareOrdering(Ordering job, const Target& target);

}  // namespace hipsort::gpu
