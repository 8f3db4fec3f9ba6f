#pragma once

#include "gpu/ops/prepare.h"
#include "gpu/ops/sort/partial_sort.h"

namespace hipsort::gpu {

Task prepareFamily(const RowOperation& operation, const Target& target);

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

}  // namespace hipsort::gpu
