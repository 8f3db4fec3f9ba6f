// The sums that top-n-sigma needs of a whole row. Each depends on the one before, so the kernel is
// launched once for each, and a row's blocks add up their partial results in the next launch.
#include "gpu/ops/sampling/row_moments.h"

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMomentThreads = 256;

// The block's share of a row. The whole block calls each member.
struct RowShare {
  RowReader reader;
  const LogitsProcessor& processor;
  uint32_t firstTile;
  uint32_t endTile;
  BlockScan& blockScan;

  // Counts the logits above -Infinity, and finds their range.
  HIPSORT_DEVICE void measure(RowMoments& part) const {
    uint32_t count = 0;
    Range<float> range{-kNeverDrawn, kNeverDrawn};
    forEachLogit([&](float logit) {
      if (!(logit > kNeverDrawn)) return;
      ++count;
      range = {lesser(range.least, logit), greater(range.most, logit)};
    });
    count = blockScan.scan(count).total;
    const auto keys = blockScan.unite<uint32_t>({keyOf(range.most), keyOf(range.least)});
    if (threadIdx.x == 0) part = {count, keys, 0, 0};
  }

  HIPSORT_DEVICE uint64_t sum(const TokenTerm& term) const {
    uint64_t sum = 0;
    forEachLogit([&](float logit) {
      if (logit > kNeverDrawn) sum += term.ofLogit(logit);
    });
    return blockScan.sum(sum);
  }

  template <class Visit>
  HIPSORT_DEVICE void forEachLogit(const Visit& visit) const {
    reader.forEachTile(firstTile, endTile, processor, processor.changesAny(),
                       [&](const float(&logits)[kTileLogits], uint32_t /*first*/) {
#pragma unroll
                         for (const float logit : logits) visit(logit);
                       });
  }
};

enum class Moment : uint8_t { Extent, Depths, Deviations };

__global__ void __launch_bounds__(kMomentThreads)
    rowMomentsKernel(Launch launch, CheckedSample op, PartialMoments partials, Moment moment) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ SharedProcessor processorShared;
  BlockScan blockScan(scanShared);
  const size_t row = launch.block() / partials.perRow;
  const auto number = static_cast<uint32_t>(launch.block() - row * partials.perRow);
  const uint32_t tiles = ceilDiv(tilesOf(op.logits.width()), partials.perRow);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const RowJob job(op, row);
  if (!job.request.startsWithSigmas()) return;
  const RowShare share{RowReader(op.logits, row), processorShared.store(job.processor),
                       number * tiles, (number + 1) * tiles, blockScan};
  __syncthreads();
  RowMoments& part = partials.parts[launch.block()];
  if (moment == Moment::Extent) return share.measure(part);

  const RowMoments all = partials.ofRow(row);
  if (!all.areFinite()) return;
  const Softmax softmax = Softmax::of(all.peak(), Softmax::kUnitScale, op.logits.width());
  const TokenTerm depths = depthsOf(softmax, all.extent());
  if (!(depths.span > 0)) return;
  const bool first = moment == Moment::Depths;
  const uint64_t sum = share.sum(first ? depths : deviationsOf(depths, all.extent(), all.depths));
  if (threadIdx.x == 0) (first ? part.depths : part.deviations) = sum;
}

}  // namespace

uint32_t PartialMoments::perRowFor(const Rows& rows, const Hardware& hardware) {
  const size_t useful = ceilDiv(tilesOf(static_cast<uint32_t>(rows.width)), kMomentThreads);
  const size_t filling = ceilDiv<size_t>(8 * hardware.computeUnits, rows.count);
  return static_cast<uint32_t>(std::min<size_t>({useful, filling, kSubgroupLanes}));
}

void sumRowMoments(Queue& queue, const CheckedSample& op, const PartialMoments& partials) {
  const Grid grid{op.logits.rows.count * partials.perRow, kMomentThreads};
  for (const Moment moment : {Moment::Extent, Moment::Depths, Moment::Deviations}) {
    queue.launchDependent(rowMomentsKernel, grid, op, partials, moment);
  }
}

}  // namespace hipsort::gpu
