// A top-k whose results, and perhaps whose input, lie in scratch.
#pragma once

#include <string>

#include "gpu/row_operations.h"

namespace hipsort::gpu {

// A task knows its pointers, but scratch has no address until it is queued. So this plans twice:
// once for the size, and once for the launches.
class StagedTopK {
 public:
  struct Results {
    void* values;
    int32_t* indices;
  };

  // Input in scratch is null here. With `job.keep` zero, it does nothing.
  StagedTopK(const Ordering& job, const Target& target)
      : job_(job), target_(target), algorithm_(target.forcedAlgorithm) {
    ScratchLayout layout;
    values_ = layout.add<std::byte>(job.input.count * job.keep * bytesOf(job.input.dtype));
    indices_ = layout.add<int32_t>(job.input.count * job.keep);
    int32_t unplaced = 0;
    own_ = layout.add<std::byte>(
        job.keep == 0 ? 0 : taskFor(job.input.data, {&unplaced, &unplaced}).scratchBytes);
    scratchBytes_ = layout.bytes();
  }

  size_t scratchBytes() const { return scratchBytes_; }

  Results enqueue(Queue& queue, const void* input, std::byte* scratch) const {
    const Results results{values_.in(scratch), indices_.in(scratch)};
    if (job_.keep > 0) taskFor(input, results).enqueue(queue, own_.in(scratch));
    return results;
  }

 private:
  Task taskFor(const void* input, Results results) const {
    Ordering job = job_;
    job.input.data = input;
    job.keys = results.values;
    job.indices = results.indices;
    return prepareOrdering(job, {target_.context, target_.hardware, algorithm_, target_.recorded});
  }

  Ordering job_;
  Target target_;
  std::string algorithm_;  // The target only borrows its name.
  ScratchArray<std::byte> values_;
  ScratchArray<int32_t> indices_;
  ScratchArray<std::byte> own_;
  size_t scratchBytes_;
};

}  // namespace hipsort::gpu
