// Lists a mask's set bits at once, for operations that need the list in their own scratch.
#pragma once

#include "ops/nonzero.h"

namespace hipsort::cpu {

// It uses at most `threads` threads.
void run(const NonZero& op, size_t threads);

}  // namespace hipsort::cpu
