// The algorithms for top-k of rows, one per file. planner/plan.h says which shapes each takes.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/planner/plan.h"
#include "gpu/planner/sample_select.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

Task laneSelect(const PartialSort& job, const LaneSelectPlan& plan);
// With no levels, this is radix select. With Finish::Unordered, the winners are in index order.
Task treeSelect(const PartialSort& job, const TreeSelectPlan& plan);
// The winners are in index order.
Task sampleSelect(const PartialSort& job, const SampleSelectPlan& plan);

}  // namespace hipsort::gpu
