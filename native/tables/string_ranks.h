// Turns strings into integers that sort as their bytes do.
#pragma once

#include "tables/selection.h"

namespace hipsort::tables {

// Gives each row the number of distinct strings that are less, and returns how many there are.
// Nulls get that count.
size_t rankStrings(const Tasks& tasks, const Rows& rows, std::span<int32_t> ranks);

// Integers in the order of the strings' first bytes: cheaper than ranks, but with more ties.
void stringPrefixes(const Tasks& tasks, const Rows& rows, std::span<uint64_t> prefixes);

}  // namespace hipsort::tables
