// Picks the algorithm for a sort or a top-k of rows.
#pragma once

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// A job with the algorithm that the planner picks for it, or that the target forces.
struct Choice {
  PartialSort job;
  Context& context;
  Hardware hardware;
  Algorithm algorithm;

  static Choice of(PartialSort job, const Target& target);
  Task task() const;
};

inline Task preparePartialSort(const PartialSort& job, const Target& target) {
  return Choice::of(job, target).task();
}

Task prepare(const RaggedSort& op, const Target& target);

}  // namespace hipsort::gpu
