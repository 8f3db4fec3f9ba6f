// One pass lists the bin that top-k cuts. The last block to finish a row then cuts that bin.
#include "gpu/ops/sampling/cut.h"

namespace hipsort::gpu {
namespace {

template <bool kMayProcess>
__global__ void __launch_bounds__(kFullRowThreads, kFullRowOccupancy)
    cutTopKKernel(Launch /*launch*/, Sample op, FullRowBatch batch) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ SharedProcessor processorShared;
  BlockScan blockScan(scanShared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  batch.forEachShare([&](FullRow& row, PieceRange range) {
    const Filters filters = row.filters;
    if (!filters.cutsCount) return;
    const FullRowReader reader(op, batch, row, kMayProcess, processorShared);
    const BinLister lister(batch, row, filters, reader, range, Measure::Count, blockScan);
    reader.forEachTile(range, [&](const float(&logits)[kTileLogits], uint32_t first) {
      lister.addFrom(logits, first, filters);
    });
    if (!batch.finishes(row, Measure::Count, range)) return;

    TokenKey cut = kLastTokenKey;
    uint64_t mass = 0;
    if (TiedCut::applies(row, Measure::Count)) {
      const TiedCut tied = TiedCut::of(batch, row, reader, Measure::Count, blockScan);
      cut = tied.last;
      mass = tied.ownTies * filters.massOf(tied.logit);
    } else {
      withBinTokens(batch, row, reader, Measure::Count, [&](const auto& forEachKey) {
        cut =
            findCut(forEachKey, filters, Measure::Count, row.binOf(Measure::Count).left, blockScan);
        if (!filters.cuts(Measure::Mass)) return;
        forEachKey([&](TokenKey key) { mass += key <= cut ? filters.massOf(logitOf(key)) : 0; });
      });
    }
    if (filters.cuts(Measure::Mass)) {
#pragma unroll 1
      for (uint32_t bin = threadIdx.x; bin < lesser(lister.bin, kBins); bin += kFullRowThreads) {
        mass += batch.histogram(row.number, Measure::Mass)[bin];
      }
      mass = blockScan.sum(mass);
    }
    if (threadIdx.x != 0) return;
    row.lastOfTopK = cut;
    row.massOfTopK = mass;
  });
}

}  // namespace

void cutAtTopK(Queue& queue, const Grid& grid, const Sample& op, const FullRowBatch& batch) {
  queue.launchDependent(op.plan.processes ? cutTopKKernel<true> : cutTopKKernel<false>, grid, op,
                        batch);
}

}  // namespace hipsort::gpu
