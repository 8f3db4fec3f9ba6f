// For operations that list a mask's set bits in their own scratch.
#pragma once

#include "ops/nonzero.h"

namespace hipsort::cpu {

// It takes as many of the threads as help.
void run(const NonZero& op, size_t threads);

}  // namespace hipsort::cpu
