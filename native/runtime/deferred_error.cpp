#include "runtime/deferred_error.h"

#include <algorithm>

namespace hipsort {

void checkVerdicts(const Verdicts& verdicts) {
  for (const auto& verdict : verdicts) {
    verdict->job.wait();
    if (*verdict->word != 0) failFault(*verdict->word, verdict->extent);
  }
}

void Marks::dropCleared() {
  std::erase_if(marks_, [](const Mark& mark) {
    return mark.verdict->job.done() && *mark.verdict->word == 0;
  });
}

void Marks::collect(size_t begin, size_t end, Verdicts& verdicts) {
  dropCleared();
  for (const Mark& mark : marks_) {
    if (std::max(mark.begin, begin) >= std::min(mark.end, end)) continue;
    if (std::ranges::find(verdicts, mark.verdict) == verdicts.end()) {
      verdicts.push_back(mark.verdict);
    }
    // One certain fault is enough, and keeps the list short in a loop that feeds on its output.
    if (mark.verdict->job.done() && *mark.verdict->word != 0) return;
  }
}

void Marks::overwrite(size_t begin, size_t end, const Verdicts& verdicts) {
  if (begin == end || (marks_.empty() && verdicts.empty())) return;
  std::vector<Mark> kept;
  for (const Mark& mark : marks_) {
    if (mark.begin < begin) kept.push_back({mark.begin, std::min(mark.end, begin), mark.verdict});
    if (mark.end > end) kept.push_back({std::max(mark.begin, end), mark.end, mark.verdict});
  }
  marks_ = std::move(kept);
  dropCleared();
  for (const auto& verdict : verdicts) marks_.push_back({begin, end, verdict});
}

}  // namespace hipsort
