// Top-k of very narrow rows with a tiny k: one thread a row keeps its best in registers.
#include "gpu/block/thread_tiles.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/row_io.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLaneSelectThreads = 128;

template <class Key, unsigned kKept>
struct RunningTopK {
  Word<Key> keys[kKept];
  uint32_t positions[kKept];

  // The newcomer wins ties, so offer the keys from last to first.
  HIPSORT_DEVICE void offer(Word<Key> key, uint32_t position, bool valid) {
#pragma unroll
    for (unsigned step = 1; step < kKept; ++step) {
      const unsigned i = kKept - step;
      positions[i] = valid && key <= keys[i] ? position : positions[i];
      positions[i] = valid && key <= keys[i - 1] ? positions[i - 1] : positions[i];
      keys[i] = greater(lesser(keys[i], key), keys[i - 1]);
    }
    positions[0] = valid && key <= keys[0] ? position : positions[0];
    keys[0] = lesser(keys[0], key);
  }
};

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
    RunningTopK<Key, kKept> running{};
#pragma unroll
    for (Word<Key>& key : running.keys) key = ~Word<Key>{0};
    for (uint32_t first = roundUp(row.end, kThreadTileKeys); first > 0;) {
      first -= kThreadTileKeys;
      ThreadTile<Key> tile;
      tile.load(row, reader.order, first);
#pragma unroll
      for (unsigned step = 1; step <= kThreadTileKeys; ++step) {
        const unsigned i = kThreadTileKeys - step;
        running.offer(tile.keys[i], first + i, (tile.valid >> i & 1) != 0);
      }
    }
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
