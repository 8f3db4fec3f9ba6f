// The algorithms that sort rows, one per file. planner/plan.h says which shapes each takes.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

Task blockSort(const PartialSort& job, const BlockSortPlan& plan);
Task sampleSort(const PartialSort& job, const SampleSortPlan& plan);
Task radixSort(const PartialSort& job, const RadixSortPlan& plan, Context& context);
// For 64-bit keys, with whole rows of indices as the only output.
Task wideArgsort(const PartialSort& job, Context& context);

}  // namespace hipsort::gpu
