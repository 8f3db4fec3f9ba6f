// sort, argsort and sortPairs of rows. ragged.cpp has those of segments.
#include "cpu/ops/sort/sort.h"
#include "cpu/ops/gather.h"
#include "cpu/ops/row_kernel.h"
#include "cpu/ops/sort/argsort_row.h"
#include "cpu/ops/sort/sort_row.h"

namespace hipsort::cpu {

template <class Key>
struct ArgSortKernel {
  const ArgSort& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t /*threads*/) const {
    return argsortRowScratch(op.input.width, sizeof(Key));
  }
  void run(size_t row, Workspace workspace) const {
    argsortRow(keysOf(op.input, row, order), op.indices + row * op.input.width, workspace);
  }
};

template <class Key>
struct SortKernel {
  const Sort& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Signed);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t threads) const { return sortRowScratch<Key>(op.input.width, threads); }
  void run(size_t row, Workspace workspace) const {
    sortRow(keysOf(op.input, row, order), static_cast<Key*>(op.values) + row * op.input.width,
            workspace);
  }
};

template <class Key>
struct SortPairsKernel {
  const SortPairs& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t /*threads*/) const {
    return scratchFor<int32_t>(op.input.width) + argsortRowScratch(op.input.width, sizeof(Key));
  }
  void run(size_t row, Workspace workspace) const {
    const size_t width = op.input.width;
    auto* ranks = workspace.take<int32_t>(width);
    argsortRow(keysOf(op.input, row, order), ranks, workspace);
    forEachChunk(width, workspace.threads, [&](Chunk chunk) {
      const auto permute = [&]<class Value>(const void* from, void* to, Value) {
        gatherRow<Value>({static_cast<const Value*>(from) + row * width, width},
                         {ranks + chunk.first, chunk.count},
                         static_cast<Value*>(to) + row * width + chunk.first);
      };
      permute(op.input.data, op.sortedKeys, Key{});
      withUnsigned(op.payloadBytes,
                   [&](auto value) { permute(op.payload, op.sortedPayload, value); });
    });
  }
};

namespace {

// A batch sorts words of 32 bits. In wider rows, too many float64 keys tie on the bits that fit.
bool areShortToArgsort(const Rows& rows) {
  return areShort(rows, rows.dtype == DType::Float64 ? kWidestSideBySide / 2 : kWidestSideBySide);
}

template <class Op>
Task plannedTask(const Op& op) {
  const Plan made = plan(op);
  return {made.scratchBytes, [=](std::byte* scratch) { run(op, made, scratch); }};
}

}  // namespace

Plan plan(const ArgSort& op) { return planRows<ArgSortKernel>(op); }
Plan plan(const Sort& op) { return planRows<SortKernel>(op); }
Plan plan(const SortPairs& op) { return planRows<SortPairsKernel>(op); }

// A shorter row of narrow keys may need more, since it widens them rather than counting.
Plan planUpTo(const Sort& longest) {
  Plan result = plan(longest);
  result.scratchBytes +=
      scratchFor<int32_t>(std::min(longest.input.width, CountingSort<uint16_t>::kMinCount));
  return result;
}

void run(const ArgSort& op, const Plan& plan, std::byte* scratch) {
  runRows<ArgSortKernel>(op, plan, scratch);
}

bool runAndMark(const ArgSort& op, const Plan& plan, std::byte* scratch, uint32_t* heads) {
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const ArgSortKernel<Key> kernel{op};
    const Workspace workspace{scheduleOf(kernel, plan.threads).threadsPerRow, scratch};
    return argsortRow(keysOf(op.input, 0, kernel.order), op.indices, workspace, heads);
  });
}

void run(const Sort& op, const Plan& plan, std::byte* scratch) {
  runRows<SortKernel>(op, plan, scratch);
}

void run(const SortPairs& op, const Plan& plan, std::byte* scratch) {
  runRows<SortPairsKernel>(op, plan, scratch);
}

Task prepare(const ArgSort& op) {
  if (!areShortToArgsort(op.input)) return plannedTask(op);
  return prepareShortRows({.input = segmentsOf(op.input),
                           .order = op.order,
                           .zeros = Zeros::Equal,
                           .indices = op.indices});
}

Task prepare(const Sort& op) {
  if (!areShort(op.input, bytesOf(op.input.dtype) == 8 ? kWidestSideBySide / 2 : kWidestSideBySide))
    return plannedTask(op);
  return prepareShortRows({.input = segmentsOf(op.input),
                           .order = op.order,
                           .zeros = Zeros::Signed,
                           .keys = op.values});
}

Task prepare(const SortPairs& op) {
  if (!areShortToArgsort(op.input)) return plannedTask(op);
  return prepareShortRows({.input = segmentsOf(op.input),
                           .order = op.order,
                           .zeros = Zeros::Equal,
                           .keys = op.sortedKeys,
                           .sortedPayload = op.sortedPayload,
                           .payload = op.payload,
                           .payloadBytes = op.payloadBytes});
}

}  // namespace hipsort::cpu
