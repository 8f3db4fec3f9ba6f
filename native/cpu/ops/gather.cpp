#include "cpu/ops/gather.h"

#include "cpu/ops/masked.h"
#include "cpu/runtime/workspace.h"
#include "ops/gather.h"

namespace hipsort::cpu {
namespace {

// `chunk` counts the indices of all rows.
template <class Value>
void gatherChunk(const Gather op, Chunk chunk) {
  ErrorWord error = 0;
  size_t first = chunk.first;
  for (size_t row = first / op.indicesPerRow; first < chunk.end(); ++row) {
    const size_t end = std::min((row + 1) * op.indicesPerRow, chunk.end());
    const ErrorWord own = gatherRow<Value>(
        {static_cast<const Value*>(op.input.data) + row * op.input.stride, op.input.width},
        {op.indices + first, end - first}, static_cast<Value*>(op.values) + first);
    error = own != 0 ? own : error;
    first = end;
  }
  if (error == 0) return;
  if (op.validIndices == nullptr) return reportError(op.error, error);
  forEachSetBit(op.validIndices, chunk.first, chunk.end(), [&](size_t i) {
    const int32_t index = op.indices[i];
    if (static_cast<uint32_t>(index) + 1 > op.input.width) {
      reportError(op.error, errorWordOf(index));
    }
  });
}

}  // namespace

Task prepare(const Gather& op) {
  const size_t count = op.input.count * op.indicesPerRow;
  const size_t threads = threadsFor(count, 2 * kSortedKeysPerThread, threadCount());
  return {0, [=](std::byte* /*scratch*/) {
            if (count == 0) return;
            forEachChunk(count, threads, [&](Chunk chunk) {
              withUnsigned(bytesOf(op.input.dtype),
                           [&]<class Value>(Value) { gatherChunk<Value>(op, chunk); });
            });
          }};
}

}  // namespace hipsort::cpu
