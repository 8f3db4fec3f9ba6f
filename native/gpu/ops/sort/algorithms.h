// The device-level algorithms, one a file. plan.h says which shapes each takes.
#pragma once

#include "gpu/ops/sort/partial_sort.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/task.h"
#include "ops/operation.h"

namespace hipsort::gpu {

Task laneSelect(const Ordering& job);
Task teamSelect(const Ordering& job, const TeamSelectPlan& plan);
// With Finish::Unordered, it leaves the winners in index order.
Task treeSelect(const Ordering& job, const TreeSelectPlan& plan);
Task blockSort(const Ordering& job, const BlockSortPlan& plan);
Task sampleSort(const Ordering& job, const SampleSortPlan& plan);
Task radixSort(const Ordering& job, const RadixSortPlan& plan, Context& context);

Task gather(const Gather& operation);
Task readOnce(const ReadOnce& operation);
Task vendorSort(const VendorSort& operation, Context& context);

}  // namespace hipsort::gpu
