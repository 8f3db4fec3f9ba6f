// The sorts as pieces of other operations. Elements that don't count tie, and come last. No input
// is empty.
#pragma once

#include <span>

#include "binding/pipeline.h"

namespace hipsort::binding {

void runArgSort(Pipeline& pipeline, const Segments& keys, Order order, IndexedMask valid,
                int32_t* indices);

// Those that don't count come out as a filler. If all count, `sorted` may be the input.
void runSort(Pipeline& pipeline, const Segments& keys, Order order, const uint32_t* valid,
             void* sorted);

// The same for `op`, which has all but its input. Those that don't count join the last run, or make
// one of their own.
void runFindRuns(Pipeline& pipeline, const Segments& rows, IndexedMask valid, FindRuns op);

struct KeyColumn {
  SortColumn column;
  const uint32_t* valid;
};

// The columns have the shape of `rows`. The mask `ahead`, if given, decides before all of them.
void runLexSort(Pipeline& pipeline, std::span<const KeyColumn> keys, const Segments& rows,
                const uint32_t* ahead, int32_t* indices);

// Puts elements in the order that one of these sorts gave for `keys`.
void reorder(Pipeline& pipeline, const Segments& keys, const int32_t* order, const View& from,
             void* to);
// The same for their validity.
Validity reordered(Pipeline& pipeline, const Segments& keys, const int32_t* order,
                   Validity validity);

// A mask after a sort that put its set bits first.
const uint32_t* sortedMask(Pipeline& pipeline, const Segments& keys, IndexedMask mask,
                           const uint32_t* joined = nullptr);

}  // namespace hipsort::binding
