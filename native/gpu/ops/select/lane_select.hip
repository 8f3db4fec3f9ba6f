// Top-k of narrow rows with a small k: a few lanes per row, and many rows per block.
#include "gpu/block/lane_select.h"

#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/algorithms.h"

namespace hipsort::gpu {
namespace {

// The results of the block's rows are contiguous in the output, so all threads share them out. The
// values are read again, from the cache.
template <class Key, unsigned kKept>
HIPSORT_DEVICE void writeWinners(const LaneWinners<kKept>* winners, const Key* data, size_t stride,
                                 const ItemWriter<Key>& writer, size_t firstRow, uint32_t rows,
                                 uint32_t inverseOfK) {
  const uint32_t count = rows * writer.k;
#pragma unroll 1
  for (uint32_t first = threadIdx.x; first < count; first += 2 * kLaneSelectThreads) {
    uint32_t indices[2];
    Key values[2];
#pragma unroll
    for (unsigned i = 0; i < 2; ++i) {
      const uint32_t slot = lesser(first + i * kLaneSelectThreads, count - 1);
      const uint32_t number = slot * inverseOfK >> 20;
      const uint32_t rank = slot - number * writer.k;
      indices[i] = winners[number].indices[rank];
      values[i] = data[number * stride + (winners[number].has(rank) ? indices[i] : 0)];
    }
#pragma unroll
    for (unsigned i = 0; i < 2; ++i) {
      const uint32_t slot = first + i * kLaneSelectThreads;
      if (slot >= count) break;
      const bool exists = indices[i] < kWidestLaneSelect;
      (writer.keys + firstRow * writer.k)[slot] = exists ? values[i] : writer.filler;
      (writer.indices + firstRow * writer.k)[slot] = exists ? static_cast<int32_t>(indices[i]) : -1;
    }
  }
}

template <class Key, unsigned kKept>
__global__ void __launch_bounds__(kLaneSelectThreads)
    laneSelectKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                     VectorOrder<Key> order, LaneSelectPlan plan, uint32_t inverseOfK) {
  __shared__ LaneWinners<kKept> winners[kLaneSelectThreads];
  const size_t firstRow = launch.block() * plan.rowsPerBlock();
  const Key* const data = reader.data + firstRow * reader.stride;
  const auto rows =
      static_cast<uint32_t>(lesser<size_t>(plan.rowsPerBlock(), reader.rows - firstRow));
  const uint32_t own = threadIdx.x >> plan.lanesLog2;
  const uint32_t length = own < rows ? lengthOf(reader.lengths, firstRow + own, reader.width) : 0;
  const auto row =
      AlignedRow<Key>::of(data + lesser(own, rows - 1) * reader.stride, length, length);
  LaneSelect<Key, kKept>(row, order, {reader.mask, firstRow + own, row})
      .select(plan, writer.k, winners[own]);
  writeWinners(winners, data, reader.stride, writer, firstRow, rows, inverseOfK);
}

template <class Key>
Task laneSelectOf(const PartialSort& job, const LaneSelectPlan& plan) {
  const unsigned kept = laneSelectKept(job.k);
  const auto kernel = kept == 1    ? laneSelectKernel<Key, 1>
                      : kept == 4  ? laneSelectKernel<Key, 4>
                      : kept == 8  ? laneSelectKernel<Key, 8>
                      : kept == 16 ? laneSelectKernel<Key, 16>
                                   : laneSelectKernel<Key, mostLaneSelectKept(sizeof(Key))>;
  const Grid grid{ceilDiv<size_t>(job.input.count, plan.rowsPerBlock()), kLaneSelectThreads};
  // 1 / k in fixed point, to spare the kernel a division. 20 bits are exact for a block's slots.
  const auto inverseOfK = static_cast<uint32_t>(ceilDiv<size_t>(1 << 20, job.k));
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, grid, ItemReader<Key>::of(job), ItemWriter<Key>::of(job),
                         VectorOrder<Key>(keyOrderOf<Key>(job)), plan, inverseOfK);
          }};
}

}  // namespace

Task laneSelect(const PartialSort& job, const LaneSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return laneSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
