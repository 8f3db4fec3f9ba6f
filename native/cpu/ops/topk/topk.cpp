// Top-k of rows, of their first `lengths`, and of segments.
#include "cpu/ops/topk/topk.h"

#include <atomic>

#include "cpu/ops/row_kernel.h"
#include "cpu/ops/row_schedule.h"
#include "cpu/ops/sort/sort.h"
#include "cpu/ops/topk/topk_row.h"

namespace hipsort::cpu {

template <class Key>
struct TopKKernel {
  const TopK& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
  RowTopK<Key> topK = {op.input.width, op.k};

  size_t usefulThreads(size_t rows) const {
    return rows * op.input.width * sizeof(Key) / kStreamedBytesPerThread +
           sortingThreads(rows, op.k);
  }
  size_t scratchBytes(size_t /*threads*/) const { return topK.scratchBytes(); }
  void run(size_t row, Workspace workspace) const {
    topK.run(keysOf(op.input, row, order), op.sorted, static_cast<Key*>(op.values) + row * op.k,
             op.indices + row * op.k, workspace);
  }
};

namespace {

TopK prefixOf(const TopK& all, size_t row, size_t length) {
  TopK one = all;
  one.input = rowOf(all.input, row, length);
  one.k = std::min(all.k, length);
  one.values = static_cast<std::byte*>(all.values) + row * all.k * bytesOf(all.input.dtype);
  one.indices = all.indices + row * all.k;
  return one;
}

void selectRow(const PrefixTopK& op, size_t row, Workspace workspace) {
  const TopK one =
      prefixOf(op.topk, row, checkedLength(op.lengths + row, op.topk.input.width, op.error));
  if (one.k > 0) run(one, kAlone, workspace.scratch);
  std::fill(one.indices + one.k, one.indices + op.topk.k, -1);
  withUnsigned(bytesOf(one.input.dtype), [&]<class Key>(Key) {
    auto* values = static_cast<Key*>(one.values);
    std::fill(values + one.k, values + op.topk.k, static_cast<Key>(op.filler()));
  });
}

}  // namespace

size_t checkedLength(const int32_t* length, size_t width, ErrorWord* error) {
  const int32_t value = __atomic_load_n(length, __ATOMIC_RELAXED);
  if (static_cast<uint32_t>(value) <= width) return value;
  std::atomic_ref(*error).store(errorWordOf(value));
  return 0;
}

Plan plan(const TopK& op) { return planRows<TopKKernel>(op); }

// A shorter row may need more, since it keeps a key for smaller groups.
Plan planUpTo(const TopK& longest) {
  Plan result = plan(longest);
  result.scratchBytes += 2 * scratchFor<int64_t>(longest.input.width / kWidestVectorBytes);
  return result;
}

void run(const TopK& op, const Plan& plan, std::byte* scratch) {
  runRows<TopKKernel>(op, plan, scratch);
}

Task prepare(const TopK& op) {
  constexpr size_t kWidestSortedRow = 256;  // Selecting from a wider one is quicker.
  if (!op.sorted || !areShort(op.input, kWidestSortedRow)) return rowTask<TopKKernel>(op);
  return prepareShortRows(RaggedTopK{segmentsOf(op.input), op.k, op.order, op.values, op.indices}.asSort());
}

Task prepare(const RaggedTopK& op) {
  return op.filter.mask.words != nullptr ? prepareMasked(op) : prepare(op.asSort());
}

Task prepare(const PrefixTopK& op) {
  const Rows& input = op.topk.input;
  const size_t rowBytes =
      input.width == 0 ? 0 : planUpTo(prefixOf(op.topk, 0, input.width)).scratchBytes;
  const auto schedule = RowSchedule::of(input.count, input.width * bytesOf(input.dtype), rowBytes);
  return {schedule.scratchBytes(), [=](std::byte* scratch) {
            schedule.run(scratch,
                         [&](size_t row, Workspace workspace) { selectRow(op, row, workspace); });
          }};
}

}  // namespace hipsort::cpu
