#include "ops/baselines.h"
#include "common/error.h"
#include "cpu/ops/row_kernel.h"

namespace hipsort::cpu {

template <class Key>
struct ReadOnceKernel {
  const ReadOnce& op;

  size_t usefulThreads(size_t rows) const {
    return rows * op.input.width * sizeof(Key) / kStreamedBytesPerThread;
  }
  size_t scratchBytes(size_t /*threads*/) const { return 0; }
  // The loop is called through a pointer, so the reads can't be optimised away.
  void run(size_t row, Workspace workspace) const {
    const auto* bytes =
        static_cast<const std::byte*>(op.input.data) + row * op.input.stride * sizeof(Key);
    forEachChunk(op.input.width * sizeof(Key), workspace.threads,
                 [&](Chunk chunk) { isa().readOnce(bytes + chunk.first, chunk.count); });
  }
};

Task prepare(const ReadOnce& op) { return rowTask<ReadOnceKernel>(op); }

Task prepare(const VendorSort& /*op*/) {
  fail(ErrorCode::InvalidArgValue, "the vendor's sort needs a GPU, but the array is on the CPU");
}

}  // namespace hipsort::cpu
