// An operation with the memory that it needs, and how faults pass from its inputs to its outputs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ops/operation.h"
#include "runtime/array.h"

namespace hipsort {

// The memory that a job touches.
struct Access {
  std::vector<Span> reads;
  std::vector<Span> writes;

  // What is written takes on the marks of what is read, and the job's `own` verdict.
  void propagateErrors(std::shared_ptr<const DeferredError> own = nullptr) const {
    DeferredErrors errors;
    if (own) errors.push_back(std::move(own));
    for (const Span& read : reads) read.collectErrors(errors);
    for (const Span& write : writes) write.setErrors(errors);
  }
};

// Where an operation reports a bad resident value.
struct ErrorSlot {
  std::shared_ptr<Allocation> allocation;
  size_t number;  // Of the word in the allocation.
  size_t extent;

  ErrorWord* word() const { return reinterpret_cast<ErrorWord*>(allocation->data) + number; }

  // The allocation must be pinned memory.
  std::shared_ptr<const DeferredError> errorOf(const Job& job) const {
    return std::make_shared<DeferredError>(DeferredError{{allocation, word()}, extent, job});
  }
};

struct Step {
  Operation operation;
  Access access;
  std::optional<ErrorSlot> check;
  std::shared_ptr<void> owner;  // Of memory that the operation reaches, beyond `access`.
};

}  // namespace hipsort
