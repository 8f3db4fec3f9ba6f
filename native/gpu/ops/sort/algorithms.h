// The device-level algorithms, one a file. plan.h says which shapes each takes.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/planner/plan.h"
#include "gpu/planner/sample_select.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

Task laneSelect(const PartialSort& job, const LaneSelectPlan& plan);
Task cutoffSelect(const PartialSort& job, const CutoffSelectPlan& plan);
// With Finish::Unordered, it leaves the winners in index order.
Task treeSelect(const PartialSort& job, const TreeSelectPlan& plan);
// Leaves the winners in index order.
Task sampleSelect(const PartialSort& job, const SampleSelectPlan& plan);
Task blockSort(const PartialSort& job, const BlockSortPlan& plan);
Task sampleSort(const PartialSort& job, const SampleSortPlan& plan);
Task radixSort(const PartialSort& job, const RadixSortPlan& plan, Context& context);
// For 64-bit keys, with whole rows of indices as the only output.
Task wideArgsort(const PartialSort& job, Context& context);

}  // namespace hipsort::gpu
