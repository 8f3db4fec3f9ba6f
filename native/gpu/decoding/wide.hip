// Draws from whole rows without sorting them: find the peak, tally the weights, cut, add up each
// chunk's kept weights, and then look inside the one chunk that the draw falls in.
#include "gpu/decoding/wide.h"

#include "gpu/decoding/stages.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kBatchRows = 512;

// It also clears the histograms.
__global__ void __launch_bounds__(kChunkThreads)
    peakKernel(Launch launch, Sample op, WideBatch batch) {
  __shared__ Collective::Shared collectiveShared;
  const Chunk chunk = batch.chunks.own(launch);
  vendor::awaitPreviousKernel();
  if (op.demand.lists(op.requests[batch.firstRow + chunk.row], op.logits.width())) return;
  float peak = kNeverDrawn;
  sweep(batch.logits, chunk, [&](float logit, uint32_t /*token*/) { peak = greater(peak, logit); });
  for (uint32_t bin = chunk.number * kChunkThreads + threadIdx.x; bin < 2 * kBins;
       bin += batch.chunks.count * kChunkThreads) {
    batch.histogram(chunk.row, Measure::Count)[bin] = 0;
  }
  const uint32_t key = Collective(collectiveShared).unite<uint32_t>({keyOf(peak), 0}).least;
  if (threadIdx.x == 0) batch.resultOf(chunk.row, chunk.number) = key;
}

HIPSORT_DEVICE void addToRow(uint64_t* histogram, uint32_t bin, uint64_t share) {
  using Atomic = unsigned long long;
  if (share != 0) atomicAdd(reinterpret_cast<Atomic*>(histogram + bin), Atomic{share});
}

HIPSORT_DEVICE void tallyChunk(const WideBatch& batch, const Chunk& chunk, const Filters& filters) {
  __shared__ Tally masses;
  __shared__ uint32_t counts[kBins];
  masses.clear();
  for (unsigned bin = threadIdx.x; bin < kBins; bin += kChunkThreads) counts[bin] = 0;
  __syncthreads();
  sweep(batch.logits, chunk, [&](float logit, uint32_t /*token*/) {
    const uint32_t bin = filters.binOf(logit);
    if (filters.cuts(Measure::Mass)) masses.add(bin, filters.massOf(logit));
    if (filters.cuts(Measure::Count) && filters.countOf(logit) != 0) atomicAdd(&counts[bin], 1U);
  });
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < kBins; bin += kChunkThreads) {
    addToRow(batch.histogram(chunk.row, Measure::Mass), bin, masses[bin]);
    addToRow(batch.histogram(chunk.row, Measure::Count), bin, counts[bin]);
  }
}

// It also starts each WideRow.
__global__ void __launch_bounds__(kChunkThreads)
    tallyKernel(Launch launch, Sample op, WideBatch batch) {
  __shared__ Collective::Shared collectiveShared;
  const Chunk chunk = batch.chunks.own(launch);
  const bool leads = chunk.number == 0 && threadIdx.x == 0;
  vendor::awaitPreviousKernel();
  const Request request = op.requests[batch.firstRow + chunk.row];
  if (op.demand.lists(request, op.logits.width())) {
    if (leads) batch.rows[chunk.row].drawn = false;
    return;
  }
  const auto own = static_cast<uint32_t>(
      batch.resultOf(chunk.row, threadIdx.x < batch.chunks.count ? threadIdx.x : 0));
  const float peak = logitOfKey(Collective(collectiveShared).unite<uint32_t>({own, 0}).least);
  const Filters filters = Filters::of(request, peak, op.logits.width());
  const bool drawn = request.active && peak > kNeverDrawn;
  if (drawn && (filters.cuts(Measure::Count) || filters.cuts(Measure::Mass))) {
    tallyChunk(batch, chunk, filters);
  }
  if (!leads) return;
  batch.rows[chunk.row] = {drawn, filters, randomBits(request.seed, request.step), kLastRank, 0,
                           {},    {}};
  op.tokens[batch.firstRow + chunk.row] = -1;
}

__global__ void __launch_bounds__(kChunkThreads) chancesKernel(Launch launch, WideBatch batch) {
  __shared__ Collective::Shared collectiveShared;
  const Chunk chunk = batch.chunks.own(launch);
  vendor::awaitPreviousKernel();
  if (!batch.rows[chunk.row].drawn) return;
  const Filters filters = batch.rows[chunk.row].filters;
  const Rank cut = batch.rows[chunk.row].cut;
  uint64_t sum = 0;
  sweep(batch.logits, chunk, [&](float logit, uint32_t token) {
    if (rankOf(logit, token) <= cut) sum += filters.chanceOf(logit, true);
  });
  sum = Collective(collectiveShared).sum(sum);
  if (threadIdx.x == 0) batch.resultOf(chunk.row, chunk.number) = sum;
}

__global__ void __launch_bounds__(kChunkThreads)
    pickKernel(Launch launch, Sample op, WideBatch batch) {
  __shared__ Collective::Shared collectiveShared;
  __shared__ Reached found;
  Collective collective(collectiveShared);
  const size_t number = launch.block();
  vendor::awaitPreviousKernel();
  const WideRow& row = batch.rows[number];
  if (!row.drawn) return;
  const Shares<1> chunks(collective, [&](unsigned /*i*/) {
    return threadIdx.x < batch.chunks.count ? batch.resultOf(number, threadIdx.x) : 0;
  });
  Reached place = chunks.reach(massToDraw(row.random, chunks.total()), found);
  if (place.number == Reached::kNever) return;

  const Chunk chunk = batch.chunks.at(number, place.number);
  for (uint32_t start = chunk.first; start < chunk.end; start += kTileLogits) {
    const uint32_t first = start + threadIdx.x * kLogitsPerThread;
    float logits[kLogitsPerThread];
    readLogits(logits, batch.logits, chunk, first, 1);
    const Shares<kLogitsPerThread> tokens(collective, [&](unsigned i) {
      return row.filters.chanceOf(logits[i], rankOf(logits[i], first + i) <= row.cut);
    });
    place = tokens.reach(place.left, found);
    if (place.number == Reached::kNever) continue;
    const size_t at = batch.firstRow + number;
    const auto token = static_cast<int32_t>(start + place.number);
    if (threadIdx.x == 0) op.requests.noteDraw(at, op.tokens[at] = token);
    return;
  }
}

struct WideLayout {
  ScratchLayout layout;
  size_t count;
  uint32_t listSize;
  ScratchArray<WideRow> rows = layout.add<WideRow>(count);
  ScratchArray<uint64_t> histograms = layout.add<uint64_t>(count * 2 * kBins);
  ScratchArray<Rank> lists = layout.add<Rank>(count * listSize);
  ScratchArray<uint64_t> chunkResults = layout.add<uint64_t>(count * kChunkThreads);

  explicit WideLayout(const Sample& op)
      : count(std::min(op.logits.rows.count, kBatchRows)),
        listSize(std::min(op.logits.width(), WideBatch::kMostListed)) {}
};

}  // namespace

size_t wideScratchBytes(const Sample& op) { return WideLayout(op).layout.bytes(); }

void drawWide(Queue& queue, const Sample& op, const Hardware& hardware, std::byte* scratch) {
  const WideLayout arrays(op);
  const Rows& all = op.logits.rows;
  for (size_t first = 0; first < all.count; first += kBatchRows) {
    Rows rows = all;
    rows.data = static_cast<const std::byte*>(all.data) + first * all.stride * bytesOf(all.dtype);
    rows.count = std::min(all.count - first, kBatchRows);
    WideBatch batch{Logits::of(rows),
                    first,
                    Chunks::filling(rows, hardware),
                    arrays.rows.in(scratch),
                    arrays.histograms.in(scratch),
                    arrays.lists.in(scratch),
                    arrays.listSize,
                    arrays.chunkResults.in(scratch)};
    queue.launchFollower(peakKernel, batch.chunks.grid(rows.count), op, batch);
    queue.launchFollower(tallyKernel, batch.chunks.grid(rows.count), op, batch);
    if (op.demand.cutsCount) cutWideRows(queue, batch, Measure::Count);
    if (op.demand.cutsMass) cutWideRows(queue, batch, Measure::Mass);
    // Smaller chunks, since one block has to search the chosen one.
    batch.chunks = Chunks::of(op.logits.width(), size_t{4} * batch.chunks.count);
    queue.launchFollower(chancesKernel, batch.chunks.grid(rows.count), batch);
    queue.launchFollower(pickKernel, {rows.count, kChunkThreads}, op, batch);
  }
}

}  // namespace hipsort::gpu
