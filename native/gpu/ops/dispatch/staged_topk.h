// A top-k whose results, and perhaps whose input, lie in scratch.
#pragma once

#include "gpu/ops/dispatch/dispatch.h"

namespace hipsort::gpu {

// A task knows its pointers, but scratch has no address until it is queued. So this makes the task
// twice: once for the size, and once for the launches.
class StagedTopK {
 public:
  struct Results {
    void* values;
    int32_t* indices;
  };

  // Input in scratch is null here. With `job.k` zero, it does nothing.
  StagedTopK(const PartialSort& job, const Target& target) : choice_(unplaced(job, target)) {
    if (job.k == 0) return;
    values_ = layout_.add<std::byte>(job.input.count * job.k * bytesOf(job.input.dtype));
    indices_ = layout_.add<int32_t>(job.input.count * job.k);
    own_ = layout_.add<std::byte>(choice_.task().scratchBytes);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  Results enqueue(Queue& queue, const void* input, std::byte* scratch) const {
    const Choice choice = placed(input, scratch);
    if (choice.job.k > 0) choice.task().enqueue(queue, taskScratch(scratch));
    return {choice.job.keys, choice.job.indices};
  }

  // These two are for a caller that launches the kernels by itself.
  Choice placed(const void* input, std::byte* scratch) const {
    Choice choice = choice_;
    choice.job.input.data = input;
    choice.job.keys = values_.in(scratch);
    choice.job.indices = indices_.in(scratch);
    return choice;
  }
  std::byte* taskScratch(std::byte* scratch) const { return own_.in(scratch); }

 private:
  static Choice unplaced(PartialSort job, const Target& target) {
    static int32_t present = 0;  // A null output would be left out.
    job.keys = job.indices = &present;
    return job.k > 0 ? Choice::of(job, target) : Choice{job, target.context, {}, {}};
  }

  Choice choice_;
  ScratchLayout layout_;
  ScratchArray<std::byte> values_;
  ScratchArray<int32_t> indices_;
  ScratchArray<std::byte> own_;
};

}  // namespace hipsort::gpu
