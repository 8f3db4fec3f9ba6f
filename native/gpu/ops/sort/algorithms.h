// The algorithms that sort rows, one per file. planner/plan.h says which shapes each takes.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

// A task that an earlier kernel may make needless. If `skip` isn't null, a value above zero there
// makes its kernels end at once.
struct SkippableTask {
  size_t scratchBytes = 0;
  std::function<void(Queue&, std::byte* scratch, const uint32_t* skip)> enqueue;

  static SkippableTask ignoringSkip(const Task& task) {
    return {task.scratchBytes, [task](Queue& queue, std::byte* scratch, const uint32_t* /*skip*/) {
              task.enqueue(queue, scratch);
            }};
  }

  Task always() const {
    return {scratchBytes, [enqueue = enqueue](Queue& queue, std::byte* scratch) {
              enqueue(queue, scratch, nullptr);
            }};
  }
};

// A step after a sort, which marks where its runs of ties start. A sort that knows those already
// marks them itself, has this step skipped, and may leave out the keys between the heads.
struct Marking {
  uint32_t* heads = nullptr;  // Null if there is no such step.
  std::function<void(Queue&, const uint32_t* skip)> enqueue;
};

Task blockSort(const PartialSort& job, const BlockSortPlan& plan);
// With `boundaries`, which must have been checked, it sorts each of those segments of the one row.
SkippableTask sampleSort(const PartialSort& job, const SampleSortPlan& plan,
                         const int32_t* boundaries = nullptr);
// What sampleSort() does with a plan that filters.
SkippableTask filteringSampleSort(const PartialSort& job, const SampleSortPlan& plan);
Task radixSort(const PartialSort& job, const RadixSortPlan& plan, Context& context);
// For 64-bit keys, with whole rows of indices as the only output.
Task wideArgsort(const PartialSort& job, const Target& target);

// Sorts whole rows whose range takes from 2 to 4 passes at most, and leaves others to `other`.
// That may be empty if the passes cover the keys.
SkippableTask rangeSort(const PartialSort& job, unsigned mostPasses, const SkippableTask& other,
                        const Hardware& hardware, const Marking& marking = {});

}  // namespace hipsort::gpu
