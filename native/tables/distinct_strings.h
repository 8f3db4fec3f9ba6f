// Finds equal strings by hashing, where their order doesn't matter. That is far quicker than
// ranking.
#pragma once

#include "tables/selection.h"

namespace hipsort::tables {

// Gives each row the first row that has the same bytes. Nulls get the number of rows.
void findFirstEqual(const Tasks& tasks, const Rows& rows, std::span<int32_t> firsts);

}  // namespace hipsort::tables
