// A top-k whose input or results lie in scratch.
#pragma once

#include <string>

#include "gpu/ops/dispatch/dispatch.h"

namespace hipsort::gpu {

// A task knows its pointers, but scratch has no address until it is queued. So this makes the task
// twice, for the size and for the launches. Scratch is aligned as null is, so both plans agree.
class StagedTopK {
 public:
  struct Results {
    void* values;
    int32_t* indices;
  };

  // The job's pointers are null for what is in scratch. With `job.k` zero, this does nothing.
  StagedTopK(const PartialSort& job, const Target& target)
      : job_(job), target_(target), stagesResults_(job.keys == nullptr) {
    if (job.k == 0) return;
    if (stagesResults_) {
      static int32_t present = 0;  // A null output would count as not wanted.
      job_.keys = job_.indices = &present;
      values_ = layout_.add<std::byte>(job.input.count * job.k * bytesOf(job.input.dtype));
      indices_ = layout_.add<int32_t>(job.input.count * job.k);
    }
    own_ = layout_.add<std::byte>(preparePartialSort(job_, target).scratchBytes);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  Results enqueue(Queue& queue, const void* input, std::byte* scratch) const {
    PartialSort job = job_;
    job.input.data = input;
    if (stagesResults_) {
      job.keys = values_.in(scratch);
      job.indices = indices_.in(scratch);
    }
    if (job.k > 0) preparePartialSort(job, targetNow()).enqueue(queue, own_.in(scratch));
    return {job.keys, job.indices};
  }

 private:
  Target targetNow() const {
    return {target_.context, target_.hardware, forcedAlgorithm_, target_.recorded};
  }

  PartialSort job_;
  Target target_;
  bool stagesResults_;
  std::string forcedAlgorithm_{target_.forcedAlgorithm};  // The target only borrows this name.
  ScratchLayout layout_;
  ScratchArray<std::byte> values_;
  ScratchArray<int32_t> indices_;
  ScratchArray<std::byte> own_;
};

}  // namespace hipsort::gpu
