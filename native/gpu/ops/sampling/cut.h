// Finds where top-k or top-p cuts a full row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then one block searches the list.
#pragma once

#include "gpu/ops/sampling/full_row.h"

namespace hipsort::gpu {

// One block's part in listing the bin that a cut falls in. The whole block constructs it.
class BinLister {
 public:
  HIPSORT_DEVICE BinLister(const FullRowBatch& batch, const Chunk& chunk, Measure measure,
                           BlockScan& blockScan)
      : list_(batch.lists + chunk.row * batch.listSize),
        capacity_(batch.listSize),
        size_(batch.rows[chunk.row].binSizes + static_cast<unsigned>(measure)) {
    __shared__ Crossing found;
    FullRow& row = batch.rows[chunk.row];
    Crossing reached{Crossing::kNever, 0};
    if (row.filters.cuts(measure)) {
      const uint64_t* own = batch.histogram(chunk.row, measure) + threadIdx.x * kBinsPerThread;
      const CumulativeSearch<kBinsPerThread> bins(blockScan, [&](unsigned i) { return own[i]; });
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
    if (slot < capacity_) list_[slot] = tokenKeyOf(logit, token);
  }

  uint32_t bin;  // Past the last if nothing is cut.

 private:
  TokenKey* list_;
  uint32_t capacity_;
  uint32_t* size_;
};

// The tokens of one bin of one row.
struct BinTokens {
  const FullRowBatch& batch;
  size_t row;
  Filters filters;
  uint32_t bin;
  uint32_t size;

  static HIPSORT_DEVICE BinTokens of(const FullRowBatch& batch, size_t row, Measure measure) {
    const FullRow& own = batch.rows[row];
    const auto which = static_cast<unsigned>(measure);
    return {batch, row, own.filters, own.bins[which].number, own.binSizes[which]};
  }

  template <class Visit>
  HIPSORT_DEVICE void forEachKey(const Visit& visit) const {
    if (size <= batch.listSize) {
#pragma unroll 4
      for (uint32_t slot = threadIdx.x; slot < size; slot += kChunkThreads) {
        visit(batch.lists[row * batch.listSize + slot]);
      }
      return;
    }
    sweep(batch.logits, {row, 0, 0, batch.logits.width()}, [&](float logit, uint32_t token) {
      if (filters.binOf(logit) == bin && logit > kNeverDrawn) visit(tokenKeyOf(logit, token));
    });
  }

  HIPSORT_DEVICE Range<TokenKey> rangeWithin(Range<TokenKey> bounds, BlockScan& blockScan) const {
    Range<TokenKey> range{kLastTokenKey, 0};
    forEachKey([&](TokenKey rank) {
      if (rank < bounds.least || rank > bounds.most) return;
      range = {lesser(range.least, rank), greater(range.most, rank)};
    });
    return blockScan.unite(range);
  }
};

// Each round keeps one of kBins parts of the ranks that are left, until only one is. With no
// tokens, it gives kLastTokenKey.
HIPSORT_DEVICE TokenKey findCut(const BinTokens& tokens, Measure measure, BlockScan& blockScan) {
  __shared__ Histogram<kBins> histogram;
  __shared__ Crossing found;
  uint64_t left = tokens.batch.rows[tokens.row].bins[static_cast<unsigned>(measure)].left;
  for (Range<TokenKey> range{0, kLastTokenKey};;) {
    histogram.clear();
    range = tokens.rangeWithin(range, blockScan);
    if (range.least >= range.most) return range.least;
    const unsigned bits = bitWidth(range.most - range.least);
    const unsigned shift = bits - lesser(bits, bitWidth(kBins - 1));
    tokens.forEachKey([&](TokenKey rank) {
      if (rank < range.least || rank > range.most) return;
      histogram.add(static_cast<uint32_t>((rank - range.least) >> shift),
                    tokens.filters.measureOf(measure, logitOf(rank)));
    });
    __syncthreads();
    const CumulativeSearch<kBinsPerThread> parts(
        blockScan, [&](unsigned i) { return histogram[threadIdx.x * kBinsPerThread + i]; });
    const Crossing part = parts.reach(left, found);
    // Only a lender who changes the logits meanwhile can get here.
    if (part.number == Crossing::kNever) return range.most;
    left = part.left;
    range.least += TokenKey{part.number} << shift;
    range.most = lesser(range.most, range.least + ((TokenKey{1} << shift) - 1));
  }
}

}  // namespace hipsort::gpu
