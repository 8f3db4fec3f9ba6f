// A result in a host buffer's view is read in place, with no download to throw its deferred errors.
// They are kept here instead, for the next synchronize() that waits for that result.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/deferred_error.h"

namespace hipsort {

class ViewErrors {
 public:
  bool empty() const { return writes_.empty(); }

  void add(const Job& job, const DeferredErrors& errors) {
    // Only once the list has doubled, so that a write takes constant time on average.
    if (writes_.size() > 2 * sizeAfterSweep_ + 1) sweep();
    writes_.push_back({job, errors});
  }

  // Forgets the writes up to these jobs, which are done, and throws the first of their errors.
  void report(const std::vector<Job>& finished) {
    DeferredErrors errors;
    std::erase_if(writes_, [&](const Write& write) {
      const bool isFinished = std::ranges::any_of(finished, [&](const Job& last) {
        return last.stream == write.job.stream && write.job.ticket <= last.ticket;
      });
      if (isFinished) errors.insert(errors.end(), write.errors.begin(), write.errors.end());
      return isFinished;
    });
    sizeAfterSweep_ = writes_.size();
    throwDeferredErrors(errors);
  }

 private:
  struct Write {
    Job job;
    DeferredErrors errors;
  };

  void sweep() {
    std::erase_if(writes_, [](Write& write) { return !dropCleared(write.errors); });
    sizeAfterSweep_ = writes_.size();
  }

  std::vector<Write> writes_;
  size_t sizeAfterSweep_ = 0;
};

}  // namespace hipsort
