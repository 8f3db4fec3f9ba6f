// Draws from whole rows without sorting them. This file finds each row's peak, and counts its
// tokens and weights in histograms. The cuts and the draw follow from those.
#include "gpu/ops/sampling/full_row.h"

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kBatchRows = 512;

// It also clears the histograms.
__global__ void __launch_bounds__(kChunkThreads)
    peakKernel(Launch launch, Sample op, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  const Chunk chunk = batch.chunks.own(launch);
  vendor::awaitPreviousKernel();
  if (op.plan.lists(op.requests[batch.firstRow + chunk.row], op.logits.width())) return;
  float peak = kNeverDrawn;
  sweep(batch.logits, chunk, [&](float logit, uint32_t /*token*/) { peak = greater(peak, logit); });
  for (uint32_t bin = chunk.number * kChunkThreads + threadIdx.x; bin < 2 * kBins;
       bin += batch.chunks.count * kChunkThreads) {
    batch.histogram(chunk.row, Measure::Count)[bin] = 0;
  }
  const uint32_t key = BlockScan(collectiveShared).unite<uint32_t>({keyOf(peak), 0}).least;
  if (threadIdx.x == 0) batch.resultOf(chunk.row, chunk.number) = key;
}

HIPSORT_DEVICE void addToRow(uint64_t* histogram, uint32_t bin, uint64_t share) {
  using Atomic = unsigned long long;
  if (share != 0) atomicAdd(reinterpret_cast<Atomic*>(histogram + bin), Atomic{share});
}

HIPSORT_DEVICE void histogramChunk(const FullRowBatch& batch, const Chunk& chunk,
                                   const Filters& filters) {
  __shared__ Histogram<kBins> masses;
  __shared__ uint32_t counts[kBins];
  masses.clear();
  for (unsigned bin = threadIdx.x; bin < kBins; bin += kChunkThreads) counts[bin] = 0;
  __syncthreads();
  sweep(batch.logits, chunk, [&](float logit, uint32_t /*token*/) {
    const uint32_t bin = filters.binOf(logit);
    // Without its zero bits, a weight nearly always takes one atomic rather than two.
    const auto mass = static_cast<uint32_t>(filters.massOf(logit) >> filters.zeroBitsIn(bin));
    if (filters.cuts(Measure::Mass)) masses.add(bin, mass);
    if (filters.cuts(Measure::Count) && filters.countOf(logit) != 0) atomicAdd(&counts[bin], 1U);
  });
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < kBins; bin += kChunkThreads) {
    addToRow(batch.histogram(chunk.row, Measure::Mass), bin,
             masses[bin] << filters.zeroBitsIn(bin));
    addToRow(batch.histogram(chunk.row, Measure::Count), bin, counts[bin]);
  }
}

// It also starts each FullRow.
__global__ void __launch_bounds__(kChunkThreads)
    histogramKernel(Launch launch, Sample op, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  const Chunk chunk = batch.chunks.own(launch);
  const bool leads = chunk.number == 0 && threadIdx.x == 0;
  vendor::awaitPreviousKernel();
  const Request request = op.requests[batch.firstRow + chunk.row];
  if (op.plan.lists(request, op.logits.width())) {
    if (leads) batch.rows[chunk.row].drawn = false;
    return;
  }
  const auto own = static_cast<uint32_t>(
      batch.resultOf(chunk.row, threadIdx.x < batch.chunks.count ? threadIdx.x : 0));
  const float peak = logitOfKey(BlockScan(collectiveShared).unite<uint32_t>({own, 0}).least);
  const Filters filters = Filters::of(request, peak, op.logits.width());
  const bool drawn = request.active && peak > kNeverDrawn;
  if (drawn && (filters.cuts(Measure::Count) || filters.cuts(Measure::Mass))) {
    histogramChunk(batch, chunk, filters);
  }
  if (!leads) return;
  batch.rows[chunk.row] = {drawn, filters, randomBits(request.seed, request.step), kLastTokenKey, 0,
                           {},    {}};
  op.tokens[batch.firstRow + chunk.row] = -1;
}

struct WideLayout {
  ScratchLayout layout;
  size_t count;
  uint32_t listSize;
  ScratchArray<FullRow> rows = layout.add<FullRow>(count);
  ScratchArray<uint64_t> histograms = layout.add<uint64_t>(count * 2 * kBins);
  ScratchArray<TokenKey> lists = layout.add<TokenKey>(count * listSize);
  ScratchArray<uint64_t> results = layout.add<uint64_t>(count * kChunkThreads);

  explicit WideLayout(const Sample& op)
      : count(std::min(op.logits.rows.count, kBatchRows)),
        listSize(std::min(op.logits.width(), FullRowBatch::kLongestList)) {}
};

}  // namespace

size_t fullRowScratchBytes(const Sample& op) { return WideLayout(op).layout.bytes(); }

void drawFullRow(Queue& queue, const Sample& op, const Hardware& hardware, std::byte* scratch) {
  const WideLayout arrays(op);
  const Rows& all = op.logits.rows;
  for (size_t first = 0; first < all.count; first += kBatchRows) {
    Rows rows = all;
    rows.data = static_cast<const std::byte*>(all.data) + first * all.stride * bytesOf(all.dtype);
    rows.count = std::min(all.count - first, kBatchRows);
    const Chunks pieces = Chunks::filling(rows, {4 * hardware.computeUnits, hardware.waveLanes});
    const Chunks chunks = pieces.joinedInto(Chunks::filling(rows, hardware).count);
    const FullRowBatch batch{Logits::of(rows),
                             first,
                             chunks,
                             pieces,
                             arrays.rows.in(scratch),
                             arrays.histograms.in(scratch),
                             arrays.lists.in(scratch),
                             arrays.listSize,
                             arrays.results.in(scratch)};
    queue.launchDependent(peakKernel, batch.chunks.grid(rows.count), op, batch);
    queue.launchDependent(histogramKernel, batch.chunks.grid(rows.count), op, batch);
    if (op.plan.cutsCount) cutAtTopK(queue, batch);
    cutAtTopPAndDraw(queue, op, batch);
  }
}

}  // namespace hipsort::gpu
