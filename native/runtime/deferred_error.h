// Values that live on a device can't be checked before a call returns. So the output of such a
// call, and all that is computed from it, carries a deferred error that a download checks.
#pragma once

#include <memory>
#include <vector>

#include "common/error_word.h"
#include "runtime/range_map.h"
#include "runtime/stream.h"

namespace hipsort {

// What one queued operation will find out about its resident values.
struct DeferredError {
  std::shared_ptr<ErrorWord> word;  // In pinned memory.
  ErrorMessage message;
  Job job;
};

using DeferredErrors = std::vector<std::shared_ptr<const DeferredError>>;

// Drops those whose jobs have ended without an error. Says whether any are left.
bool dropCleared(DeferredErrors& errors);

// Waits for their jobs, and throws the first error that one found.
void throwDeferredErrors(const DeferredErrors& errors);

// The deferred errors that each byte range of one allocation depends on.
class ErrorRanges {
 public:
  // Adds those of [begin, end) whose jobs found an error, or still may.
  void collect(size_t begin, size_t end, DeferredErrors& errors);
  void overwrite(size_t begin, size_t end, const DeferredErrors& errors);
  void clear() { *this = {}; }

 private:
  void sweep();

  RangeMap<DeferredErrors> ranges_;
  size_t sizeAfterSweep_ = 0;
};

}  // namespace hipsort
