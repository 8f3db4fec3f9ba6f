// Finds equal strings by hashing, where their order doesn't matter. That is far quicker than
// ranking.
#pragma once

#include "tables/selection.h"

namespace hipsort::tables {

// Gives each row the first row from `start` on that has the same bytes, or else itself. Nulls get
// the number of rows. The rows before `start` are only looked up, so they take no memory.
void findFirstEqual(const Tasks& tasks, const Rows& rows, size_t start, std::span<int32_t> firsts);

}  // namespace hipsort::tables
