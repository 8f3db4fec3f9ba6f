// Turns an operation of any family into a task.
#pragma once

#include <cstddef>
#include <functional>

#include "ops/operation.h"

namespace hipsort::cpu {

// Fixed before anything runs, so that running can't fail and memory limits count the scratch.
struct Task {
  size_t scratchBytes;
  std::function<void(std::byte* scratch)> run;  // Uninitialised, aligned to kScratchAlignment.
};

Task prepare(const Operation& operation);

}  // namespace hipsort::cpu
