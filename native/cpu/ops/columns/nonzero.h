// Lists a mask's set bits at once, for operations that need the list in their own scratch.
#pragma once

#include "ops/nonzero.h"

namespace hipsort::cpu {

// Does all but write the filler, and gives the number of slots that it wrote.
size_t listSetBits(const NonZero& op, size_t threads);

}  // namespace hipsort::cpu
