// A task with the memory that it needs, and how deferred errors pass from its inputs to its
// outputs.
#pragma once

#include <memory>
#include <vector>

#include "runtime/array.h"
#include "runtime/backend.h"

namespace hipsort {

// The memory that a job touches.
struct Access {
  std::vector<Span> reads;
  std::vector<Span> writes;

  // What is written takes on the job's own deferred `errors`, and those of what is read.
  void propagateErrors(DeferredErrors errors = {}) const {
    for (const Span& read : reads) read.collectErrors(errors);
    for (const Span& write : writes) write.setErrors(errors);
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

struct Step {
  backend::Task task;
  Access access;
  std::vector<ErrorSlot> errorSlots;
  std::shared_ptr<void> owner;  // Of memory that the task reaches, beyond `access`.
};

}  // namespace hipsort
