// The sorts, for operations that run them on parts of their input.
#pragma once

#include "cpu/runtime/task.h"
#include "cpu/simd/dispatch.h"
#include "ops/sort.h"

namespace hipsort::cpu {

Plan plan(const ArgSort& op);
Plan plan(const Sort& op);
Plan plan(const SortPairs& op);

// Plans whose scratch also serves any shorter row.
inline Plan planUpTo(const ArgSort& longest) { return plan(longest); }
Plan planUpTo(const Sort& longest);
inline Plan planUpTo(const SortPairs& longest) { return plan(longest); }

void run(const ArgSort& op, const Plan& plan, std::byte* scratch);
void run(const Sort& op, const Plan& plan, std::byte* scratch);
void run(const SortPairs& op, const Plan& plan, std::byte* scratch);

// For one row. If it counted the keys, it has also marked where their runs of ties start, and gives
// true.
bool runAndMark(const ArgSort& op, const Plan& plan, std::byte* scratch, uint32_t* heads);

Task prepare(const RaggedSort& op);

// For areShort() rows. Of a filter it takes only the mask, without which they all reach k.
// Unless `sorted`, which a mask requires, the k come in the order of their row.
Task prepareShortRows(const RaggedSort& op, bool sorted = true);

// Batches win up to some width with vectors of 32 bytes or more, and to far less with those of 16.
inline size_t widestBatched(size_t widest) {
  return isa().vectorBytes > 16 ? widest : std::min<size_t>(widest, 128);
}

// Whether there are enough rows to order them in batches. `widest` is as for widestBatched().
inline bool areShort(const Rows& rows, size_t widest) {
  return rows.count >= 8 && rows.width > 0 && rows.width <= widestBatched(widest) &&
         rows.stride == rows.width;
}

inline Segments segmentsOf(const Rows& rows) {
  return {rows.data, rows.dtype, rows.count * rows.width, rows.count, rows.width, nullptr, nullptr};
}

}  // namespace hipsort::cpu
