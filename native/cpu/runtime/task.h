// The CPU's operations. They know nothing of queues, devices or Node.
#pragma once

#include <cstddef>
#include <string_view>

#include "ops/rows.h"

namespace hipsort::cpu {

inline constexpr size_t kScratchAlignment = 64;

// Fixed before anything runs, so that running can't fail and memory limits count the scratch.
struct Plan {
  size_t threads;
  size_t scratchBytes;
};

// Runs one of many small rows on the calling thread, in scratch that was planned for all of them.
inline constexpr Plan kAlone{1, 0};

// Throws for an operation that the CPU doesn't have, and for a bad environment variable.
Plan plan(const RowOperation& operation);

// One whose scratch also serves any shorter row, with a k that is no greater.
Plan planUpTo(const RowOperation& longest);

// `scratch` is uninitialised, and aligned to kScratchAlignment.
void run(const RowOperation& operation, const Plan& plan, std::byte* scratch);

// The instruction set in use, such as "avx2".
std::string_view instructionSet();

}  // namespace hipsort::cpu
