// One allocation, and the jobs that may still be using it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/deferred_error.h"
#include "runtime/external_memory.h"
#include "runtime/stream.h"
#include "runtime/validity.h"
#include "runtime/view_errors.h"

namespace hipsort {

// The jobs stay with the allocation when it returns to the cache. So memory can be disposed of and
// handed out again at once: its next user queues behind them like any other writer.
struct Allocation : std::enable_shared_from_this<Allocation> {
  std::byte* data = nullptr;
  size_t bytes = 0;
  Job lastWrite;
  std::vector<Job> reads;  // Since that write: the latest of each stream.
  size_t writeCount = 0;
  ValidityRanges validity;
  ErrorRanges errors;
  std::shared_ptr<ViewErrors> viewErrors;        // Only for a host buffer that has a view.
  std::optional<ExternalMemory> externalMemory;  // While it is live.
  bool pinned = false;
  bool borrowed = false;  // The memory is another addon's or process's.
  bool shared = false;    // Another process may have it open, so it is never recycled.

  void noteRead(const Job& job) {
    std::erase_if(reads, [&](const Job& read) {
      return read.stream == job.stream || read.stream->knownReached(read.ticket);
    });
    reads.push_back(job);
  }

  void noteWrite(const Job& job) {
    lastWrite = job;
    ++writeCount;
    reads.clear();
  }

  // Whether `stream` could write without waiting for another. Null stands for the host.
  bool freeFor(const Stream* stream) const {
    const auto noObstacle = [&](const Job& job) {
      return job.stream.get() == stream || job.done();
    };
    return noObstacle(lastWrite) && std::ranges::all_of(reads, noObstacle);
  }

  bool idle() const { return freeFor(nullptr); }

  // Destroys `object`, perhaps on another thread, once the jobs so far are done.
  void keepUntilIdle(const std::shared_ptr<void>& object) const noexcept {
    lastWrite.keepUntilDone(object);
    for (const Job& read : reads) read.keepUntilDone(object);
  }

  void waitUntilIdle() const {
    lastWrite.wait();
    for (const Job& read : reads) read.wait();
  }
};

}  // namespace hipsort
