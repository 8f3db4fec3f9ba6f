// Neighbouring threads go down a band of a few rows, and then along it. So a block reads and writes
// whole sectors of memory, at any shape, with no shared memory.
#include "common/dtype.h"
#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/transpose.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kBandRows = 8;

template <class Element>
__global__ void __launch_bounds__(kElementwiseThreads)
    transposeKernel(Launch launch, Transpose op, size_t bands) {
  const size_t thread = launch.block() * kElementwiseThreads + threadIdx.x;
  const size_t band = thread / kBandRows / op.columns;
  const size_t column = thread / kBandRows - band * op.columns;
  const size_t batch = band / bands;
  const size_t row = (band - batch * bands) * kBandRows + thread % kBandRows;
  if (batch >= op.batches || row >= op.rows) return;
  static_cast<Element*>(op.to)[(batch * op.columns + column) * op.rows + row] =
      static_cast<const Element*>(op.from)[(batch * op.rows + row) * op.columns + column];
}

}  // namespace

Task prepare(const Transpose& op, const Target& /*target*/) {
  const auto kernel = withUnsigned(
      op.elementBytes, [](auto element) { return &transposeKernel<decltype(element)>; });
  const size_t bands = ceilDiv<size_t>(op.rows, kBandRows);
  const size_t threads = op.batches * bands * op.columns * kBandRows;
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel,
                         {ceilDiv<size_t>(threads, kElementwiseThreads), kElementwiseThreads}, op,
                         bands);
          }};
}

}  // namespace hipsort::gpu
