// Top-k of rows, of their first `lengths`, and of segments, with or without a mask.
#include "cpu/ops/topk/topk.h"

#include "cpu/ops/row_kernel.h"
#include "cpu/ops/row_schedule.h"
#include "cpu/ops/segments.h"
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
    topK.run(keysOf(op.input, row, order), {}, op.sorted, static_cast<Key*>(op.values) + row * op.k,
             op.indices + row * op.k, workspace);
  }
};

namespace {

// Selecting from a wider row is quicker.
size_t widestSortedRow() { return isa().vectorBytes > 32 ? 256 : 6 * isa().vectorBytes; }

// A row's entry of `lengths`, or zero once a bad one is reported.
size_t checkedLength(const int32_t* length, size_t width, ErrorWord* error) {
  const int32_t value = __atomic_load_n(length, __ATOMIC_RELAXED);
  if (static_cast<uint32_t>(value) <= width) return value;
  reportError(error, errorWordOf(value));
  return 0;
}

// A shorter row may need this much more scratch, since it keeps a key for smaller groups.
size_t shorterRowScratch(size_t width) {
  return 2 * scratchFor<int64_t>(width / kWidestVectorBytes);
}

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

template <class Key>
void selectMasked(const RaggedTopK& op, const KeyOrder<Key>& order, Chunk segment,
                  Workspace workspace) {
  const auto& [mask, width, lengths] = op.filter;
  const auto filler = static_cast<Key>(extremeBits(op.input.dtype, op.order.descending));
  // With offsets, the mask's bits and the indices count from the array's start.
  const size_t origin = op.input.offsets != nullptr ? segment.first : 0;
  size_t length = std::min(segment.count, width);
  if (lengths != nullptr) length = checkedLength(lengths + segment.number, width, op.input.error);
  Key* values = static_cast<Key*>(op.values) + segment.number * op.k;
  int32_t* indices = op.indices + segment.number * op.k;
  size_t found = 0;
  if (length > 0) {
    found = RowTopK<Key>(length, std::min(op.k, length), true)
                .run({static_cast<const Key*>(op.input.data) + segment.first, length, order},
                     {mask.words + (op.input.offsets != nullptr ? 0 : segment.number * mask.stride),
                      origin, filler},
                     true, values, indices, workspace);
  }
  for (size_t i = 0; i < found; ++i) indices[i] += static_cast<int32_t>(origin);
  std::fill(values + found, values + op.k, filler);
  std::fill(indices + found, indices + op.k, -1);
}

template <class Key>
Task maskedTask(const RaggedTopK& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const auto schedule = SegmentSchedule::of(op.input, kStreamedBytesPerThread / sizeof(Key));
  const size_t longest = std::max<size_t>(std::min(op.input.longest, op.filter.width), 1);
  const size_t bytes = RowTopK<Key>(longest, std::min(op.k, longest), true).scratchBytes() +
                       shorterRowScratch(longest);
  const auto order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
  const size_t threadsPerRow = std::min(schedule.threads, kMaxThreadsPerRow);
  const size_t workers = schedule.longestShort < op.input.longest && op.input.offsets == nullptr
                             ? 1
                             : schedule.threads;
  return segmentedTask(
      op.input, workers * bytes, [=](const Segments& segments, std::byte* scratch) {
        schedule.run(
            segments,
            [&](Chunk segment, size_t worker) {
              selectMasked(op, order, segment, {1, scratch + worker * bytes});
            },
            [&](Chunk segment) { selectMasked(op, order, segment, {threadsPerRow, scratch}); });
      });
}

}  // namespace

Plan plan(const TopK& op) { return planRows<TopKKernel>(op); }

// A shorter row may need more, since it keeps a key for smaller groups.
Plan planUpTo(const TopK& longest) {
  Plan result = plan(longest);
  result.scratchBytes += shorterRowScratch(longest.input.width);
  return result;
}

void run(const TopK& op, const Plan& plan, std::byte* scratch) {
  runRows<TopKKernel>(op, plan, scratch);
}

Task prepare(const TopK& op) {
  if (!areShort(op.input, widestSortedRow())) return rowTask<TopKKernel>(op);
  return prepareShortRows(
      RaggedTopK{segmentsOf(op.input), op.k, op.order, op.values, op.indices}.asSort(), op.sorted);
}

Task prepare(const RaggedTopK& op) {
  const auto& [mask, width, lengths] = op.filter;
  if (mask.words == nullptr) return prepare(op.asSort());
  const Segments& input = op.input;
  const Rows rows{input.data, input.dtype, input.count, std::min(width, input.longest),
                  input.longest};
  if (input.offsets == nullptr && lengths == nullptr && areShort(rows, widestSortedRow()))
    return prepareShortRows(op.asSort());
  return withUnsigned(bytesOf(input.dtype), [&]<class Key>(Key) { return maskedTask<Key>(op); });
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
