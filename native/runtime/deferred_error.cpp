#include "runtime/deferred_error.h"

#include <algorithm>

namespace hipsort {

void throwDeferredErrors(const DeferredErrors& errors) {
  for (const auto& error : errors) {
    error->job.wait();
    error->message.throwIfSet(*error->word);
  }
}

void ErrorRanges::dropCleared() {
  std::erase_if(ranges_, [](const ErrorRange& range) {
    return range.error->job.done() && *range.error->word == 0;
  });
}

void ErrorRanges::collect(size_t begin, size_t end, DeferredErrors& errors) {
  dropCleared();
  for (const ErrorRange& range : ranges_) {
    if (std::max(range.begin, begin) >= std::min(range.end, end)) continue;
    if (std::ranges::find(errors, range.error) == errors.end()) {
      errors.push_back(range.error);
    }
    // One certain error is enough, and keeps the list short in a loop that feeds on its output.
    if (range.error->job.done() && *range.error->word != 0) return;
  }
}

void ErrorRanges::overwrite(size_t begin, size_t end, const DeferredErrors& errors) {
  if (begin == end || (ranges_.empty() && errors.empty())) return;
  std::vector<ErrorRange> kept;
  for (const ErrorRange& range : ranges_) {
    if (range.begin < begin) kept.push_back({range.begin, std::min(range.end, begin), range.error});
    if (range.end > end) kept.push_back({std::max(range.begin, end), range.end, range.error});
  }
  ranges_ = std::move(kept);
  dropCleared();
  for (const auto& error : errors) ranges_.push_back({begin, end, error});
}

}  // namespace hipsort
