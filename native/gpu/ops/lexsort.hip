#include "gpu/block/elementwise.h"
#include "gpu/ops/sort/packed_sort.h"
#include "ops/lexsort.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kElementwiseThreads)
    columnsOfRowsKernel(Launch launch, const int32_t* order, size_t count, int32_t width,
                        int32_t* indices) {
  forEachElement(
      launch, count, [&](size_t i) { return order[i] % width; },
      [&](size_t i, int32_t column) { indices[i] = column; });
}

// For each of `batches` runs of `rows` rows, from `firstRow` on.
Task sortBatches(const LexSort& op, size_t firstRow, size_t rows, size_t batches,
                 Context& context) {
  const size_t count = rows * op.width;
  const PackedSort sort(rows, op.width, op.columns, context);
  return {sort.scratchBytes(), [=](Queue& queue, std::byte* scratch) {
            for (size_t batch = 0; batch < batches; ++batch) {
              const size_t first = firstRow * op.width + batch * count;
              queue.launch(columnsOfRowsKernel, elementwiseGrid(count),
                           sort.enqueue(queue, first, scratch), count,
                           static_cast<int32_t>(op.width), op.indices + first);
            }
          }};
}

}  // namespace

// The vendors count in int.
Task prepare(const LexSort& op, const Target& target) {
  const size_t rows = std::min(op.rows, kMaxWidth / op.width);
  const size_t rest = op.rows % rows;
  const Task whole = sortBatches(op, 0, rows, op.rows / rows, target.context);
  return rest == 0 ? whole
                   : inSequence(whole, sortBatches(op, op.rows - rest, rest, 1, target.context));
}

}  // namespace hipsort::gpu
