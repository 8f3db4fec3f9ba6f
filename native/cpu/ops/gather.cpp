#include "cpu/ops/gather.h"

#include "cpu/ops/masked.h"
#include "cpu/ops/row_kernel.h"
#include "ops/gather.h"

namespace hipsort::cpu {

template <class Value>
struct GatherKernel {
  const Gather& op;

  size_t usefulThreads(size_t rows) const {
    return rows * op.indicesPerRow / (2 * kSortedKeysPerThread);
  }
  size_t scratchBytes(size_t /*threads*/) const { return 0; }
  void run(size_t row, Workspace workspace) const {
    const Value* from = static_cast<const Value*>(op.input.data) + row * op.input.stride;
    forEachChunk(op.indicesPerRow, workspace.threads, [&](Chunk chunk) {
      const size_t first = row * op.indicesPerRow + chunk.first;
      const ErrorWord error =
          gatherRow<Value>({from, op.input.width}, {op.indices + first, chunk.count},
                           static_cast<Value*>(op.values) + first);
      if (error == 0) return;
      if (op.validIndices == nullptr) return reportError(op.error, error);
      forEachSetBit(op.validIndices, first, first + chunk.count, [&](size_t i) {
        const int32_t index = op.indices[i];
        if (static_cast<uint32_t>(index) + 1 > op.input.width) {
          reportError(op.error, errorWordOf(index));
        }
      });
    });
  }
};

Task prepare(const Gather& op) { return rowTask<GatherKernel>(op); }

}  // namespace hipsort::cpu
