// Finds where top-k or top-p cuts a full row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then the last of them to finish searches the list.
#pragma once

#include "gpu/ops/sampling/full_row.h"

namespace hipsort::gpu {

// Calls visit(key) for each token of a tile that is in `bin`.
template <class Visit>
HIPSORT_DEVICE void forEachInBin(const float (&logits)[kTileLogits], uint32_t first,
                                 const Filters& filters, uint32_t bin, const Visit& visit) {
  uint32_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits |= filters.binOf(logits[i]) == bin ? 1U << i : 0;
#pragma unroll 1
  for (; bits != 0; bits &= bits - 1) {
    const float logit = logitAt(logits, lowestBit(bits));
    if (logit > kNeverDrawn) visit(tokenKeyOf(logit, first + lowestBit(bits)));
  }
}

// One block's part in listing the bin that a cut falls in. The whole block constructs it.
class BinLister {
 public:
  HIPSORT_DEVICE BinLister(const FullRowBatch& batch, FullRow& row, PieceRange range,
                           Measure measure, BlockScan& blockScan)
      : list_(batch.lists + size_t{row.number} * batch.listSize),
        capacity_(batch.listSize),
        size_(row.binSizes + static_cast<unsigned>(measure)) {
    __shared__ Crossing found;
    Crossing reached{Crossing::kNever, 0};
    if (row.filters.cuts(measure)) {
      const uint64_t* own = batch.histogram(row.number, measure) + threadIdx.x * kBinsPerThread;
      const CumulativeSearch<kBinsPerThread> bins(blockScan, [&](unsigned i) { return own[i]; });
      const bool afterTopK = row.filters.cutsCount && !row.filters.fullMass;
      reached = bins.reach(measure == Measure::Count
                               ? row.filters.topK
                               : row.filters.massToKeep(afterTopK ? row.massOfTopK : bins.total()),
                           found);
    }
    if (range.first == 0 && threadIdx.x == 0) row.bins[static_cast<unsigned>(measure)] = reached;
    bin = reached.number;
  }

  HIPSORT_DEVICE void addFrom(const float (&logits)[kTileLogits], uint32_t first,
                              const Filters& filters) const {
    forEachInBin(logits, first, filters, bin, [&](TokenKey key) {
      const uint32_t slot = atomicAdd(size_, 1U);
      if (slot < capacity_) list_[slot] = key;
    });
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
  const FullRowReader& reader;
  Filters filters;
  const TokenKey* list;
  Crossing bin;
  uint32_t size;

  HIPSORT_DEVICE BinTokens(const FullRowBatch& ofBatch, const FullRow& row,
                           const FullRowReader& ofRow, Measure measure)
      : batch(ofBatch),
        reader(ofRow),
        filters(row.filters),
        list(batch.lists + size_t{row.number} * batch.listSize),
        bin(row.bins[static_cast<unsigned>(measure)]),
        size(row.binSizes[static_cast<unsigned>(measure)]) {}

  template <class Visit>
  HIPSORT_DEVICE void forEachKey(const Visit& visit) const {
    if (size <= batch.listSize) {
#pragma unroll 2
      for (uint32_t slot = threadIdx.x; slot < size; slot += kFullRowThreads) visit(list[slot]);
      return;
    }
    reader.forEachTile({0, batch.pieces}, [&](const float(&logits)[kTileLogits], uint32_t first) {
      forEachInBin(logits, first, filters, bin.number, visit);
    });
  }

  HIPSORT_DEVICE Range<TokenKey> rangeWithin(Range<TokenKey> bounds, BlockScan& blockScan) const {
    Range<TokenKey> range{kLastTokenKey, 0};
    forEachKey([&](TokenKey key) {
      if (key < bounds.least || key > bounds.most) return;
      range = {lesser(range.least, key), greater(range.most, key)};
    });
    return blockScan.unite(range);
  }
};

// Each round keeps one of kBins parts of the keys that are left, until only one is. With no
// tokens, it gives kLastTokenKey.
HIPSORT_DEVICE TokenKey findCut(const BinTokens& tokens, Measure measure, BlockScan& blockScan) {
  __shared__ Histogram<kBins> histogram;
  __shared__ Crossing found;
  uint64_t left = tokens.bin.left;
  for (Range<TokenKey> range{0, kLastTokenKey};;) {
    histogram.clear();
    range = tokens.rangeWithin(range, blockScan);
    if (range.least >= range.most) return range.least;
    const unsigned bits = bitWidth(range.most - range.least);
    const unsigned shift = bits - lesser(bits, bitWidth(kBins - 1));
    tokens.forEachKey([&](TokenKey key) {
      if (key < range.least || key > range.most) return;
      histogram.add(static_cast<uint32_t>((key - range.least) >> shift),
                    tokens.filters.measureOf(measure, logitOf(key)));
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
