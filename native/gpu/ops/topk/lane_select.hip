// Top-k of very narrow rows with a tiny k: one thread a row keeps its best in registers.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/row_io.h"
#include "gpu/ops/topk/running_topk.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLaneSelectThreads = 128;

template <class Key, unsigned kKept>
__global__ void __launch_bounds__(kLaneSelectThreads)
    laneSelectKernel(Launch launch, RowReader<Key> reader, RowWriter<Key> writer) {
  constexpr unsigned kPitch = kKept | 1;  // An odd pitch spreads the rows over banks.
  __shared__ Item<Key> best[kLaneSelectThreads * kPitch];
  const size_t firstRow = launch.block() * kLaneSelectThreads;
  const auto rows =
      static_cast<uint32_t>(lesser<size_t>(kLaneSelectThreads, reader.rows - firstRow));

  if (threadIdx.x < rows) {
    const auto row =
        AlignedRow<Key>::of(reader.data + (firstRow + threadIdx.x) * reader.stride, reader.width,
                            lengthOf(reader.lengths, firstRow + threadIdx.x, reader.width));
    const RunningTopK<Key, kKept> running(row, reader.order, NoFilter{});
#pragma unroll
    for (unsigned i = 0; i < kKept; ++i) {
      best[threadIdx.x * kPitch + i] =
          Item<Key>::of(running.keys[i], running.positions[i] - row.begin);
    }
  }
  __syncthreads();
  writer.writeRows(firstRow, rows, best, kPitch);
}

template <class Key>
Task laneSelectOf(const PartialSort& job) {
  const unsigned kept = laneSelectKept(job.k);
  const auto kernel = kept == 1   ? laneSelectKernel<Key, 1>
                      : kept == 4 ? laneSelectKernel<Key, 4>
                      : kept == 8 ? laneSelectKernel<Key, 8>
                                  : laneSelectKernel<Key, kMostLaneSelectKept>;
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel,
                         {ceilDiv<size_t>(job.input.count, kLaneSelectThreads), kLaneSelectThreads},
                         RowReader<Key>::of(job), RowWriter<Key>::of(job));
          }};
}

}  // namespace

Task laneSelect(const PartialSort& job) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return laneSelectOf<decltype(key)>(job); });
}

}  // namespace hipsort::gpu
