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

// Runs sort(order), and then moves the elements that don't count to the end of each segment, in the
// input's order. Whatever bits they hold, the others are then in order.
template <class SortInto>
void sortThenMoveLast(Pipeline& pipeline, const Segments& keys, IndexedMask valid, int32_t* indices,
                      const SortInto& sort) {
  if (valid.words == nullptr) return sort(indices);
  Segments order = keys;
  order.dtype = DType::Int32;
  auto* unmoved = pipeline.temporaryOf<int32_t>(keys.length);
  sort(unmoved);
  order.data = unmoved;
  const uint32_t* validInOrder = reordered(pipeline, keys, unmoved, {valid.words}).counts;
  pipeline.run(PartitionByMask{order, indexed(pipeline, validInOrder, keys.length), true, indices});
  order.data = nullptr;
  pipeline.run(PartitionByMask{order, valid, false, indices});
}

// Integers are filled with their own worst element, since a narrow range sorts more quickly.
void fillWithWorst(Pipeline& pipeline, const SortColumn& column, size_t length,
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
    op.fillerAt = worst;
  }
  pipeline.run(op);
}

// A column with nulls becomes two: whether each element is null, and then the elements with one
// value for every null.
std::vector<SortColumn> withNullsLast(Pipeline& pipeline, std::span<const KeyColumn> keys,
                                      size_t length) {
  std::vector<SortColumn> columns;
  for (auto [column, valid] : keys) {
    if (valid != nullptr) {
      auto* isNull = pipeline.temporaryOf<uint8_t>(length);
      pipeline.run(FillMasked{nullptr, 1, length, valid, isNull, 1});
      columns.push_back({isNull, DType::Uint8, {}});
      void* filled = pipeline.temporary(length * bytesOf(column.dtype));
      fillWithWorst(pipeline, column, length, valid, filled);
      column.data = filled;
    }
    columns.push_back(column);
  }
  return columns;
}

}  // namespace

void runArgSort(Pipeline& pipeline, const Segments& keys, Order order, IndexedMask valid,
                int32_t* indices) {
  sortThenMoveLast(pipeline, keys, valid, indices, [&](int32_t* to) {
    if (keys.offsets == nullptr) return pipeline.run(ArgSort{asRows(keys), order, to});
    pipeline.run(RaggedSort{.input = keys, .order = order, .zeros = Zeros::Equal, .indices = to});
  });
}

void runSort(Pipeline& pipeline, const Segments& keys, Order order, const uint32_t* valid,
             void* sorted) {
  Segments input = keys;
  if (valid != nullptr) {
    fillWithWorst(pipeline, {keys.data, keys.dtype, order}, keys.length, valid, sorted);
    input.data = sorted;
  }
  if (keys.offsets == nullptr) return pipeline.run(Sort{asRows(input), order, sorted});
  pipeline.run(RaggedSort{.input = input, .order = order, .zeros = Zeros::Signed, .keys = sorted});
}

void runLexSort(Pipeline& pipeline, std::span<const KeyColumn> columns, const Segments& rows,
                IndexedMask kept, int32_t* indices) {
  const SortColumn& first = columns[0].column;
  sortThenMoveLast(pipeline, rows, kept, indices, [&](int32_t* to) {
    if (columns.size() > 1) {
      return pipeline.run(
          LexSort{withNullsLast(pipeline, columns, rows.length), rows.count, rows.longest, to});
    }
    Segments keys = rows;
    keys.data = first.data;
    keys.dtype = first.dtype;
    runArgSort(pipeline, keys, first.order, indexed(pipeline, columns[0].valid, rows.length), to);
  });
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
