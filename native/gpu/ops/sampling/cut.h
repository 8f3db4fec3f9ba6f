// Finds where top-k or top-p cuts a wide row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then one block searches the list.
#pragma once

#include "gpu/ops/sampling/full_row.h"

namespace hipsort::gpu {

// One block's part in listing the bin that a cut falls in. The whole block constructs it.
class BinLister {
 public:
  HIPSORT_DEVICE BinLister(const WideBatch& batch, const Chunk& chunk, Measure measure,
                           Collective& collective)
      : list_(batch.lists + chunk.row * batch.listSize),
        capacity_(batch.listSize),
        size_(batch.rows[chunk.row].binSizes + static_cast<unsigned>(measure)) {
    __shared__ Reached found;
    WideRow& row = batch.rows[chunk.row];
    Reached reached{Reached::kNever, 0};
    if (row.filters.cuts(measure)) {
      const uint64_t* own = batch.histogram(chunk.row, measure) + threadIdx.x * kBinsPerThread;
      const Shares<kBinsPerThread> bins(collective, [&](unsigned i) { return own[i]; });
      const bool afterTopK = row.filters.cutsCount && !row.filters.fullMass;
      reached = bins.reach(measure == Measure::Count
                               ? row.filters.topK
                               : row.filters.massToKeep(afterTopK ? row.massOfTopK : bins.total()),
                           found);
    }
    if (chunk.number == 0 && threadIdx.x == 0) row.bins[static_cast<unsigned>(measure)] = reached;
    bin = reached.number;
  }

  // For a token of the bin.
  HIPSORT_DEVICE void add(float logit, uint32_t token) const {
    if (!(logit > kNeverDrawn)) return;
    const uint32_t slot = atomicAdd(size_, 1U);
    if (slot < capacity_) list_[slot] = rankOf(logit, token);
  }

  uint32_t bin;  // Past the last if nothing is cut.

 private:
  Rank* list_;
  uint32_t capacity_;
  uint32_t* size_;
};

// The tokens of one bin of one row.
struct BinTokens {
  const WideBatch& batch;
  size_t row;
  Filters filters;
  uint32_t bin;
  uint32_t size;

  static HIPSORT_DEVICE BinTokens of(const WideBatch& batch, size_t row, Measure measure) {
    const WideRow& own = batch.rows[row];
    const auto which = static_cast<unsigned>(measure);
    return {batch, row, own.filters, own.bins[which].number, own.binSizes[which]};
  }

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

// Each round keeps one of kBins parts of the ranks that are left, until only one is. With no
// tokens, it gives kLastRank.
HIPSORT_DEVICE Rank findCut(const BinTokens& tokens, Measure measure, Collective& collective) {
  __shared__ Tally<kBins> tally;
  __shared__ Reached found;
  uint64_t left = tokens.batch.rows[tokens.row].bins[static_cast<unsigned>(measure)].left;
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

}  // namespace hipsort::gpu
