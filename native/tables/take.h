// Copies selected rows of a column, one kind of Arrow buffer at a time. Each call writes all of its
// outputs, which have an element for each row unless it says otherwise.
#pragma once

#include "tables/selection.h"

namespace hipsort::tables {

// Finds the chunks of rows that count through all of them. `firstRows` ends with their total.
void locateRows(const Tasks& tasks, const Buffer& indices, std::span<const int32_t> firstRows,
                std::span<Position> positions);

// Nulls become zero bits.
void takeValues(const Tasks& tasks, const Rows& rows, std::byte* values);

// Returns the number of set bits. Those behind the last row are clear.
size_t takeBits(const Tasks& tasks, const Rows& rows, std::span<uint64_t> words);

// The selection of the rows' elements or bytes. A column of views gives those that it has taken
// already. `offsets` has one more entry than there are rows, as has `wideOffsets` unless it is
// empty. Returns the total; past 2^31 - 1, the offsets are unusable.
size_t takeExtents(const Tasks& tasks, const Rows& rows, std::span<const StringView> views,
                   std::span<Position> starts, std::span<int32_t> offsets,
                   std::span<int64_t> wideOffsets);

// Points taken views at their bytes: at `offsets` of a new buffer, or without those at `starts`.
void repointViews(const Tasks& tasks, std::span<StringView> views, std::span<const Position> starts,
                  std::span<const int32_t> offsets);

// Replaces each dictionary code with its entry of `table`, and each null with `nullCode`. Unless
// `valid` is empty, it gets a bit for each row that doesn't become `nullCode`. Without a
// table, a code becomes the number of its entry among those of all chunks.
void takeCodes(const Tasks& tasks, const Rows& rows, std::span<const int32_t> table,
               int32_t nullCode, const Buffer& codes, std::span<uint64_t> valid);

// Takes the offsets of a dense union, whose rows belong to the child that has their type id.
// `starts` gets the selection of one child after another, and `counts` how many each has.
void takeUnionOffsets(const Tasks& tasks, const Rows& rows, std::span<const int8_t> typeIds,
                      std::span<const int32_t> childTypeIds, std::span<int32_t> offsets,
                      std::span<Position> starts, std::span<int32_t> counts);

}  // namespace hipsort::tables
