// Quantiles of segments that one block can read several times: a radix select for each quantile.
#pragma once

#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

// What a first read of a segment finds: the range of its keys, and how many count.
template <class Key>
struct SegmentSummary {
  Range<Word<Key>> range;
  Counted counted;

  // The whole block calls it.
  static HIPSORT_DEVICE SegmentSummary of(StripedTiles<Key>& tiles, bool isFloat,
                                          BlockScan& blockScan) {
    using W = Word<Key>;
    constexpr W kNan = KeyOrder<Key>::kLast;
    Range<W> range{~W{0}, 0};
    uint32_t length = 0;
    uint32_t nans = 0;
    tiles.sweep([&](const ThreadTile<Key>& tile) {
      const W most = tile.greatest();
      range = {lesser(range.least, tile.least()), greater(range.most, most)};
      length += __popc(tile.valid);
      if (isFloat && most == kNan) nans += __popc(tile.maskOf([&](W key) { return key == kNan; }));
    });
    const uint64_t counts = blockScan.sum(uint64_t{length - nans} << 32 | length);
    return {blockScan.unite(range),
            {static_cast<uint32_t>(counts), static_cast<uint32_t>(counts >> 32)}};
  }
};

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(mostSelectThreads(sizeof(Key)), 1)
    mediumQuantilesKernel(Launch launch, const QuantileJob<Key> job, PieceQueue segments,
                          size_t blocks) {
  // Shared memory is sized at launch for only the bins that this block uses, so that many small
  // blocks fit a compute unit.
  RadixSelect<Key> radixSelect(
      *reinterpret_cast<typename RadixSelect<Key>::Shared*>(vendor::launchShared()));
  vendor::awaitPreviousKernel();
  if (job.hasBadOffsets()) return;
  for (size_t listed = launch.block(); listed < segments.size(); listed += blocks) {
    const size_t segment = segments[listed].segment;
    StripedTiles<Key> tiles(job.keysOf(segment));
    const auto summary =
        SegmentSummary<Key>::of(tiles, job.keys.format.isFloat(), radixSelect.blockScan());
#pragma unroll 1
    for (size_t which = 0; which < job.op.wanted.count; ++which) {
      const QuantilePlace place = job.op.wanted.placeOf(which, summary.counted.numbers);
      KeyPair<Key> pair{};
      if (summary.counted.numbers > 0) {
        pair = selectPair(radixSelect, tiles, summary.range, place.lower, place.upper);
      }
      if (threadIdx.x == 0) job.store(segment, which, summary.counted, pair);
    }
  }
}

}  // namespace hipsort::gpu
