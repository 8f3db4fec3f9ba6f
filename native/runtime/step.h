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
  void passMarks(std::shared_ptr<const Verdict> own = nullptr) const {
    Verdicts verdicts;
    if (own) verdicts.push_back(std::move(own));
    for (const Span& read : reads) read.collectVerdicts(verdicts);
    for (const Span& write : writes) write.mark(verdicts);
  }
};

// Where an operation reports a bad resident value.
struct FaultCheck {
  std::shared_ptr<Block> block;
  size_t number;  // Of the word in the block.
  size_t extent;

  FaultWord* word() const { return reinterpret_cast<FaultWord*>(block->data) + number; }

  // The block must be pinned memory.
  std::shared_ptr<const Verdict> verdictOf(const Job& job) const {
    return std::make_shared<Verdict>(Verdict{{block, word()}, extent, job});
  }
};

struct Step {
  Operation operation;
  Access access;
  std::optional<FaultCheck> check;
  std::shared_ptr<void> owner;  // Of memory that the operation reaches, beyond `access`.
};

}  // namespace hipsort
