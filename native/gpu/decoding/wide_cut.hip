// Finds where top-k or top-p cuts a wide row. Its histogram gives the bin, all blocks list that
// bin's tokens, and one block searches the list.
#include "gpu/decoding/wide.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kChunkThreads)
    listBinKernel(Launch launch, WideBatch batch, Measure measure) {
  __shared__ Collective::Shared collectiveShared;
  __shared__ Reached found;
  Collective collective(collectiveShared);
  const Chunk chunk = batch.chunks.own(launch);
  const auto which = static_cast<unsigned>(measure);
  vendor::awaitPreviousKernel();
  WideRow& row = batch.rows[chunk.row];
  if (!row.drawn || !row.filters.cuts(measure)) return;

  const Filters filters = row.filters;
  const uint64_t* own = batch.histogram(chunk.row, measure) + threadIdx.x * kBinsPerThread;
  const Shares<kBinsPerThread> bins(collective, [&](unsigned i) { return own[i]; });
  uint64_t wanted = filters.topK;
  if (measure == Measure::Mass) {
    const bool afterTopK = filters.cutsCount && !filters.fullMass;
    wanted = filters.massToKeep(afterTopK ? row.keptMass : bins.total());
  }
  const Reached bin = bins.reach(wanted, found);
  if (chunk.number == 0 && threadIdx.x == 0) row.bins[which] = bin;

  sweep(batch.logits, chunk, [&](float logit, uint32_t token) {
    if (filters.binOf(logit) != bin.number || !(logit > kNeverDrawn)) return;
    const uint32_t slot = atomicAdd(&row.binSizes[which], 1U);
    if (slot < batch.listSize)
      batch.lists[chunk.row * batch.listSize + slot] = rankOf(logit, token);
  });
}

// The tokens of one bin of one row.
struct BinTokens {
  const WideBatch& batch;
  size_t row;
  Filters filters;
  uint32_t bin;
  uint32_t size;

  template <class Visit>
  HIPSORT_DEVICE void forEachRank(const Visit& visit) const {
    if (size <= batch.listSize) {
#pragma unroll 4
      for (uint32_t slot = threadIdx.x; slot < size; slot += kChunkThreads) {
        visit(batch.lists[row * batch.listSize + slot]);
      }
      return;
    }
    sweep(batch.logits, {row, 0, 0, batch.logits.width()}, [&](float logit, uint32_t token) {
      if (filters.binOf(logit) == bin && logit > kNeverDrawn) visit(rankOf(logit, token));
    });
  }

  HIPSORT_DEVICE Range<Rank> rangeWithin(Range<Rank> bounds, Collective& collective) const {
    Range<Rank> range{kLastRank, 0};
    forEachRank([&](Rank rank) {
      if (rank < bounds.least || rank > bounds.most) return;
      range = {lesser(range.least, rank), greater(range.most, rank)};
    });
    return collective.unite(range);
  }
};

// Each round keeps one of kBins parts of the ranks that are left, until only one is.
HIPSORT_DEVICE Rank search(const BinTokens& tokens, Measure measure, uint64_t left,
                           Collective& collective) {
  __shared__ Tally tally;
  __shared__ Reached found;
  for (Range<Rank> range{0, kLastRank};;) {
    tally.clear();
    range = tokens.rangeWithin(range, collective);
    if (range.least >= range.most) return range.least;
    const unsigned bits = bitWidth(range.most - range.least);
    const unsigned shift = bits - lesser(bits, bitWidth(kBins - 1));
    tokens.forEachRank([&](Rank rank) {
      if (rank < range.least || rank > range.most) return;
      tally.add(static_cast<uint32_t>((rank - range.least) >> shift),
                tokens.filters.measureOf(measure, logitOf(rank)));
    });
    __syncthreads();
    const Shares<kBinsPerThread> parts(
        collective, [&](unsigned i) { return tally[threadIdx.x * kBinsPerThread + i]; });
    const Reached part = parts.reach(left, found);
    // Only a lender who changes the logits meanwhile can get here.
    if (part.number == Reached::kNever) return range.most;
    left = part.left;
    range.least += Rank{part.number} << shift;
    range.most = lesser(range.most, range.least + ((Rank{1} << shift) - 1));
  }
}

__global__ void __launch_bounds__(kChunkThreads)
    searchBinKernel(Launch launch, WideBatch batch, Measure measure) {
  __shared__ Collective::Shared collectiveShared;
  Collective collective(collectiveShared);
  const auto which = static_cast<unsigned>(measure);
  vendor::awaitPreviousKernel();
  WideRow& row = batch.rows[launch.block()];
  if (!row.drawn || !row.filters.cuts(measure)) return;

  const Reached bin = row.bins[which];
  const BinTokens tokens{batch, launch.block(), row.filters, bin.number, row.binSizes[which]};
  const Rank cut = search(tokens, measure, bin.left, collective);
  if (threadIdx.x == 0) row.cut = lesser(row.cut, cut);
  if (measure == Measure::Mass || !tokens.filters.cuts(Measure::Mass)) return;

  uint64_t mass = 0;
  for (uint32_t before = threadIdx.x; before < lesser(bin.number, kBins); before += kChunkThreads) {
    mass += batch.histogram(tokens.row, Measure::Mass)[before];
  }
  tokens.forEachRank(
      [&](Rank rank) { mass += rank <= cut ? tokens.filters.massOf(logitOf(rank)) : 0; });
  mass = collective.sum(mass);
  if (threadIdx.x == 0) row.keptMass = mass;
}

}  // namespace

void cutWideRows(Queue& queue, const WideBatch& batch, Measure measure) {
  const size_t rows = batch.logits.rows.count;
  queue.launchFollower(listBinKernel, batch.chunks.grid(rows), batch, measure);
  queue.launchFollower(searchBinKernel, {rows, kChunkThreads}, batch, measure);
}

}  // namespace hipsort::gpu
