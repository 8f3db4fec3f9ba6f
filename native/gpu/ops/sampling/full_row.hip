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

// Without its zero bits, a weight fits one word. The tile's atomics are all in flight before the
// rare carries are looked at.
HIPSORT_DEVICE void addMasses(Histogram<kBins>& masses, const float (&logits)[kTileLogits],
                              const uint32_t (&bins)[kTileLogits], const Filters& filters) {
  float powers[kTileLogits];
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) {
    powers[i] = Softmax::floored(filters.filtering.exponent(logits[i]));
  }
  if (filters.leastMeasured > kNeverDrawn) {
#pragma unroll
    for (float& power : powers) power = filters.measured(power);
  }
  uint32_t carries = 0;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) {
    const float weight = filters.filtering.unroundedWeightAt(powers[i]);
    const auto mass = static_cast<uint32_t>(
        __uint_as_float(__float_as_uint(weight) - (filters.zeroBitsIn(bins[i]) << 23)));
    // Tokens with no weight would all meet in one bin.
    carries |=
        atomicAdd(&masses.low[mass != 0 ? bins[i] : threadIdx.x], mass) > ~mass ? 1U << i : 0;
  }
  if (carries == 0) return;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) {
    if ((carries >> i & 1) != 0) atomicAdd(&masses.high[bins[i]], 1U);
  }
}

template <bool kMayProcess>
__global__ void __launch_bounds__(kFullRowThreads, kFullRowOccupancy)
    histogramKernel(Launch /*launch*/, CheckedSample op, FullRowBatch batch) {
  __shared__ Histogram<kBins> masses;
  __shared__ uint32_t counts[kBins];
  __shared__ SharedProcessor processorShared;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (*batch.count == 0) return;
  batch.forEachShare([&](const FullRow& row, PieceRange range) {
    const Filters filters = row.filters;
    if (!filters.cuts(Measure::Count) && !filters.cuts(Measure::Mass)) return;
    const FullRowReader reader(op, batch, row, kMayProcess, processorShared);
    masses.clear();
#pragma unroll
    for (unsigned first = 0; first < kBins; first += kFullRowThreads)
      counts[first + threadIdx.x] = 0;
    __syncthreads();
    reader.forEachTile(range, [&](const float(&logits)[kTileLogits], uint32_t /*first*/) {
      uint32_t bins[kTileLogits];
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) bins[i] = filters.binOf(logits[i]);
      if (filters.cuts(Measure::Mass)) addMasses(masses, logits, bins, filters);
      if (!filters.cuts(Measure::Count)) return;
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) {
        if (filters.countOf(logits[i]) != 0) atomicAdd(&counts[bins[i]], 1U);
      }
    });
    __syncthreads();
#pragma unroll 2
    for (unsigned first = 0; first < kBins; first += kFullRowThreads) {
      const unsigned bin = first + threadIdx.x;
      addToRow(batch.histogram(row.number, Measure::Mass), bin,
               masses[bin] << filters.zeroBitsIn(bin));
      addToRow(batch.histogram(row.number, Measure::Count), bin, counts[bin]);
    }
  });
}

}  // namespace

void drawFullRows(Queue& queue, const CheckedSample& op, const FullRowBatch& batch,
                  const Hardware& hardware) {
  const Grid grid{std::min<size_t>(kFullRowBlocksPerUnit * hardware.computeUnits,
                                   batch.rowCount * batch.pieces),
                  kFullRowThreads};
  if (op.plan.cutsCount || op.plan.cutsMass) {
    queue.launchDependent(op.plan.processes ? histogramKernel<true> : histogramKernel<false>, grid,
                          op, batch);
  }
  if (op.plan.cutsCount) cutFullRows(queue, grid, op, batch, Measure::Count);
  cutFullRows(queue, grid, op, batch, Measure::Mass);
}

}  // namespace hipsort::gpu
