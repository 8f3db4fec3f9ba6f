// Draws from whole rows without sorting them. This file counts each row's tokens and weights in
// histograms. The cuts and the draw follow from those.
#include "gpu/ops/sampling/full_row.h"

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

HIPSORT_DEVICE void addToRow(uint64_t* histogram, uint32_t bin, uint64_t share) {
  using Atomic = unsigned long long;
  if (share != 0) atomicAdd(reinterpret_cast<Atomic*>(histogram + bin), Atomic{share});
}

__global__ void __launch_bounds__(kFullRowThreads, kFullRowBlocksPerUnit)
    histogramKernel(Launch /*launch*/, Sample op, FullRowBatch batch) {
  __shared__ Histogram<kBins> masses;
  __shared__ uint32_t counts[kBins];
  vendor::awaitPreviousKernel();
  batch.forEachShare([&](const FullRow& row, PieceRange range) {
    const Filters filters = row.filters;
    if (!filters.cuts(Measure::Count) && !filters.cuts(Measure::Mass)) return;
    const FullRowReader reader(op, batch, row);
    masses.clear();
    for (unsigned bin = threadIdx.x; bin < kBins; bin += kFullRowThreads) counts[bin] = 0;
    __syncthreads();
    reader.sweep(range, [&](float logit, uint32_t /*token*/) {
      const uint32_t bin = filters.binOf(logit);
      // Without its zero bits, a weight nearly always takes one atomic rather than two.
      const auto mass = static_cast<uint32_t>(filters.massOf(logit) >> filters.zeroBitsIn(bin));
      if (filters.cuts(Measure::Mass)) masses.add(bin, mass);
      if (filters.cuts(Measure::Count) && filters.countOf(logit) != 0) atomicAdd(&counts[bin], 1U);
    });
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < kBins; bin += kFullRowThreads) {
      addToRow(batch.histogram(row.number, Measure::Mass), bin,
               masses[bin] << filters.zeroBitsIn(bin));
      addToRow(batch.histogram(row.number, Measure::Count), bin, counts[bin]);
    }
  });
}

}  // namespace

void drawFullRows(Queue& queue, const Sample& op, const FullRowBatch& batch,
                  const Hardware& hardware) {
  const Grid grid{std::min<size_t>(kFullRowBlocksPerUnit * hardware.computeUnits,
                                   batch.rowCount * batch.pieces),
                  kFullRowThreads};
  if (op.plan.cutsCount || op.plan.cutsMass) {
    queue.launchDependent(histogramKernel, grid, op, batch);
  }
  if (op.plan.cutsCount) cutAtTopK(queue, grid, op, batch);
  cutAtTopPAndDraw(queue, grid, op, batch);
}

}  // namespace hipsort::gpu
