// Quantiles of segments that one block can hold, or read several times.
#pragma once

#include "gpu/ops/quantile/block_select.h"

namespace hipsort::gpu {

inline constexpr unsigned kMostQuantileThreads = 1024;

// Shared memory is sized at launch for only the bins that a block uses, so that many small blocks
// fit a compute unit.
template <class W>
HIPSORT_DEVICE BlockSelect<W> launchedBlockSelect() {
  return BlockSelect<W>(
      *reinterpret_cast<typename BlockSelect<W>::Shared*>(vendor::launchShared()));
}

template <class Key, class Tiles>
HIPSORT_DEVICE void findQuantiles(BlockSelect<Word<Key>>& block, const QuantileJob<Key>& job,
                                  size_t segment, const KeyRow<Key>& row, const Tiles& tiles) {
  constexpr bool kIsStreamed = std::is_same_v<Tiles, KeyRow<Key>>;
  KeyBin<Word<Key>> first{};
  const auto [range, counted] =
      kIsStreamed ? block.summariseAndNarrow(tiles, row.size, row.isMasked(), row.order.last,
                                             job.placeOf(0, row.size).lower, first)
                  : block.summarise(tiles, row.size, row.isMasked(), row.order.last);
#pragma unroll 1
  for (uint32_t which = 0; which < static_cast<uint32_t>(job.op.wanted.count); ++which) {
    const QuantilePlace place = job.placeOf(which, counted.numbers);
    KeyPair<Word<Key>> pair{};
    const bool isNarrowed = kIsStreamed && which == 0 && counted.numbers == row.size;
    if (counted.numbers > 0)
      pair = block.select(tiles, isNarrowed ? first : block.binOf(range), place.lower, place.upper);
    if (threadIdx.x == 0) job.store(segment, which, counted, place, pair);
  }
}

// A block for each row, which fits its registers.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostQuantileThreads, 1)
    heldQuantilesKernel(Launch launch, const QuantileJob<Key> job) {
  const auto width = static_cast<uint32_t>(job.op.input.longest);
  const KeyRow<Key> row{job.data(), job.op.valid.words, launch.block() * width, width, job.order};
  auto block = launchedBlockSelect<Word<Key>>();
  vendor::awaitPreviousKernel();
  findQuantiles(block, job, launch.block(), row, row.load());
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostQuantileThreads, 1)
    streamedQuantilesKernel(Launch launch, ChunkQueue segments, size_t blocks,
                            const QuantileJob<Key> job) {
  auto block = launchedBlockSelect<Word<Key>>();
  vendor::awaitPreviousKernel();
  if (job.hasBadOffsets()) return;
  for (size_t listed = launch.block(); listed < segments.size(); listed += blocks) {
    const size_t segment = segments[listed].segment;
    const KeyRow<Key> row = job.rowOf(segment);
    constexpr unsigned kTileKeys = KeyRow<Key>::kStreamedKeys;
    if (row.size <= blockDim.x * kTileKeys) {
      findQuantiles(block, job, segment, row, row.template load<kTileKeys>());
    } else {
      findQuantiles(block, job, segment, row, row);
    }
  }
}

}  // namespace hipsort::gpu
