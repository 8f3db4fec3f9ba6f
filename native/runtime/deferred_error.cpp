#include "runtime/deferred_error.h"

#include <algorithm>

namespace hipsort {

bool dropCleared(DeferredErrors& errors) {
  std::erase_if(errors, [](const auto& error) { return error->job.done() && *error->word == 0; });
  return !errors.empty();
}

void throwDeferredErrors(const DeferredErrors& errors) {
  for (const auto& error : errors) {
    error->job.wait();
    error->message.throwIfSet(*error->word);
  }
}

void ErrorRanges::sweep() {
  for (auto range = ranges_.begin(); range != ranges_.end();) {
    range = dropCleared(range->second.value) ? std::next(range) : ranges_.erase(range);
  }
  sizeAfterSweep_ = ranges_.size();
}

void ErrorRanges::collect(size_t begin, size_t end, DeferredErrors& errors) {
  if (begin == end) return;
  for (auto range = ranges_.from(begin); range != ranges_.end() && range->first < end;) {
    if (!dropCleared(range->second.value)) {
      range = ranges_.erase(range);
      continue;
    }
    for (const auto& error : range->second.value) {
      if (std::ranges::find(errors, error) == errors.end()) errors.push_back(error);
      // One certain error is enough, and keeps the list short in a loop that feeds on its output.
      if (error->job.done() && *error->word != 0) return;
    }
    ++range;
  }
}

void ErrorRanges::overwrite(size_t begin, size_t end, const DeferredErrors& errors) {
  if (begin == end || (ranges_.empty() && errors.empty())) return;
  // Only once the ranges have doubled, so that a write takes constant time on average.
  if (ranges_.size() > 2 * sizeAfterSweep_ + 1) sweep();
  errors.empty() ? ranges_.erase(begin, end) : ranges_.assign(begin, end, errors);
}

}  // namespace hipsort
