// A task with the memory that it needs, and how deferred errors pass from its inputs to its
// outputs.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/array.h"
#include "runtime/backend.h"

namespace hipsort {

// The memory that a job touches.
struct Access {
  std::vector<Span> reads;
  std::vector<Span> writes;
  // For state that outlives the job. It takes on the errors of what is read, and adds its own.
  std::function<void(DeferredErrors&)> shareErrors{};

  // What is written takes on the job's own deferred `errors`, and those of what is read.
  void propagateErrors(DeferredErrors errors = {}) const {
    DeferredErrors inherited;
    for (const Span& read : reads) read.collectErrors(inherited);
    if (shareErrors) shareErrors(inherited);
    errors.insert(errors.end(), inherited.begin(), inherited.end());
    for (const Span& write : writes) write.noteOverwritten(errors);
  }
};

// Where an operation reports a bad resident value.
struct ErrorSlot {
  std::shared_ptr<Allocation> allocation;
  size_t number;  // Of the word in the allocation.
  ErrorMessage message;

  ErrorWord* word() const { return reinterpret_cast<ErrorWord*>(allocation->data) + number; }

  // The allocation must be pinned memory.
  std::shared_ptr<const DeferredError> errorOf(const Job& job) const {
    return std::make_shared<DeferredError>(DeferredError{{allocation, word()}, message, job});
  }
};

inline backend::Task zeroTask(Span span) {
  return {0, [data = span.data(), bytes = span.bytes](backend::Queue& queue, std::byte*) {
            if (bytes > 0) queue.zero(data, bytes);
          }};
}

struct Step {
  backend::Task task;
  Access access;
  std::vector<ErrorSlot> errorSlots;
  std::shared_ptr<void> owner;  // Keeps alive the memory that the task uses beyond `access`.
  // For a task whose kernels can change. A graph is captured again when this number has risen.
  std::function<unsigned()> revision{};
};

}  // namespace hipsort
