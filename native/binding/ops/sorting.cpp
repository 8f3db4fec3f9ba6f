#include "binding/ops/sorting.h"

#include <algorithm>

#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

Rows asRows(const Segments& rows) {
  return {rows.data, rows.dtype, rows.count, rows.longest, rows.longest};
}

// The indices of an order count from the start of this many elements.
size_t indexRangeOf(const Segments& keys) {
  return keys.offsets != nullptr ? keys.length : keys.longest;
}

// Integers get the one after their own worst element, since a narrow range sorts more quickly.
void fillWithLast(Pipeline& pipeline, const SortColumn& column, size_t length,
                  const uint32_t* valid, void* filled) {
  FillMasked op{column.data, bytesOf(column.dtype),
                length,      valid,
                filled,      lastInOrder(column.dtype, column.order)};
  if (infoOf(column.dtype).kind != NumberKind::Float && length <= kMaxWidth) {
    auto* worst = pipeline.temporaryOf<int32_t>(1);
    pipeline.run(Reduce{.input = {column.data, column.dtype, length, 1, length, nullptr, nullptr},
                        .kind = column.order.descending ? Reduction::ArgMin : Reduction::ArgMax,
                        .results = worst,
                        .valid = {valid}});
    op.fillerNear = worst;
    op.step = column.order.descending ? -1 : 1;
  }
  pipeline.run(op);
}

// Points the column at a filled copy. Gives a mask of the elements that count, but that tie with
// the filler, since they too are the last in order.
const uint32_t* fillColumn(Pipeline& pipeline, SortColumn& column, size_t length,
                           const uint32_t* valid) {
  const uint64_t last = lastInOrder(column.dtype, column.order);
  Compare tied{.input = {column.data, column.dtype, 1, length, length},
               .with = Compare::With::Range,
               .relation = {},
               .mask = pipeline.temporaryOf<uint32_t>(maskWords(length)),
               .low = last,
               .high = last,
               .valid = valid};
  if (last != extremeBits(column.dtype, column.order.descending)) {  // Any NaN.
    tied.relation.inverted = true;
    tied.low = extremeBits(column.dtype, true);
    tied.high = extremeBits(column.dtype, false);
  }
  pipeline.run(tied);
  void* filled = pipeline.temporary(length * bytesOf(column.dtype));
  fillWithLast(pipeline, column, length, valid, filled);
  column.data = filled;
  return tied.mask;
}

// A key that puts a mask's set bits first.
SortColumn columnOf(Pipeline& pipeline, const uint32_t* mask, size_t length) {
  auto* isClear = pipeline.temporaryOf<uint8_t>(length);
  pipeline.run(FillMasked{nullptr, 1, length, mask, isClear, 1});
  return {isClear, DType::Uint8, {}};
}

}  // namespace

void runArgSort(Pipeline& pipeline, const Segments& keys, Order order, IndexedMask valid,
                int32_t* indices) {
  SortColumn column{keys.data, keys.dtype, order};
  const uint32_t* tied =
      valid.words != nullptr ? fillColumn(pipeline, column, keys.length, valid.words) : nullptr;
  Segments input = keys;
  input.data = column.data;
  pipeline.run(
      keys.offsets == nullptr
          ? Work(ArgSort{asRows(input), order, indices})
          : Work(RaggedSort{
                .input = input, .order = order, .zeros = Zeros::Equal, .indices = indices}));
  if (tied != nullptr) {
    pipeline.run(SplitLastTie{keys, valid, indexed(pipeline, tied, keys.length), indices});
  }
}

void runSort(Pipeline& pipeline, const Segments& keys, Order order, const uint32_t* valid,
             void* sorted) {
  Segments input = keys;
  if (valid != nullptr) {
    fillWithLast(pipeline, {keys.data, keys.dtype, order}, keys.length, valid, sorted);
    input.data = sorted;
  }
  if (keys.offsets == nullptr) return pipeline.run(Sort{asRows(input), order, sorted});
  pipeline.run(RaggedSort{.input = input, .order = order, .zeros = Zeros::Signed, .keys = sorted});
}

void runFindRuns(Pipeline& pipeline, const Segments& rows, IndexedMask valid, FindRuns op) {
  SortColumn column{rows.data, rows.dtype, op.order};
  const uint32_t* tied = nullptr;
  if (valid.words != nullptr && op.indices != nullptr) {
    tied = fillColumn(pipeline, column, rows.length, valid.words);
  } else if (valid.words != nullptr) {
    fillWithLast(pipeline, column, rows.length, valid.words, op.sorted);
    column.data = op.sorted;
  }
  op.input = asRows(rows);
  op.input.data = column.data;
  pipeline.run(op);
  if (tied != nullptr) {
    pipeline.run(SplitLastTie{rows, valid, indexed(pipeline, tied, rows.length), op.indices,
                              op.needsIndices() ? op.heads : nullptr});
  }
}

void runLexSort(Pipeline& pipeline, std::span<const KeyColumn> keys, const Segments& rows,
                const uint32_t* ahead, int32_t* indices) {
  if (keys.size() == 1 && ahead == nullptr) {
    const auto& [column, valid] = keys[0];
    Segments own = rows;
    own.data = column.data;
    own.dtype = column.dtype;
    return runArgSort(pipeline, own, column.order, indexed(pipeline, valid, rows.length), indices);
  }
  LexSort op{{}, rows.count, rows.longest, indices};
  if (ahead != nullptr) op.columns.push_back(columnOf(pipeline, ahead, rows.length));
  for (auto [column, valid] : keys) {
    const uint32_t* tied =
        valid != nullptr ? fillColumn(pipeline, column, rows.length, valid) : nullptr;
    op.columns.push_back(column);
    // Mostly nothing ties, and a constant column takes no bits of a packed key.
    if (tied != nullptr) op.columns.push_back(columnOf(pipeline, tied, rows.length));
  }
  pipeline.run(op);
}

void reorder(Pipeline& pipeline, const Segments& keys, const int32_t* order, const View& from,
             void* to) {
  const size_t width = indexRangeOf(keys);
  // Only bad offsets leave an order with a bad index, and they report their own error.
  pipeline.run(Gather{{from.data, from.dtype, keys.length / width, width, width},
                      order,
                      width,
                      to,
                      pipeline.temporaryOf<ErrorWord>(1)});
}

Validity reordered(Pipeline& pipeline, const Segments& keys, const int32_t* order,
                   Validity validity) {
  const size_t width = indexRangeOf(keys);
  return gathered(pipeline, validity, {nullptr, width, order, width, keys.length});
}

const uint32_t* sortedMask(Pipeline& pipeline, const Segments& keys, IndexedMask mask,
                           const uint32_t* joined) {
  if (mask.words == nullptr) return joined;
  return pipeline.makeMask(SortedBits{{keys}, mask}, maskWords(keys.length), joined);
}

}  // namespace hipsort::binding
