// Top-k of rows, for operations that run it on parts of their input.
#pragma once

#include "cpu/runtime/task.h"
#include "ops/topk.h"

namespace hipsort::cpu {

Plan plan(const TopK& op);
// One whose scratch also serves any shorter row, with a k that is no greater.
Plan planUpTo(const TopK& longest);
void run(const TopK& op, const Plan& plan, std::byte* scratch);

}  // namespace hipsort::cpu
