// Finds where top-k or top-p cuts a full row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then the last of them to finish searches the list.
#pragma once

#include "gpu/ops/sampling/full_row.h"
#include "gpu/ops/sampling/weighted_select.h"

namespace hipsort::gpu {

// It also holds NaN and -Infinity, which are never listed.
inline constexpr auto kFloorBin = static_cast<uint32_t>(-Softmax::kFloor * kBinsPerPower);

// A bit for each token of a tile that is in `bin`.
HIPSORT_DEVICE uint32_t tokensInBin(const float (&logits)[kTileLogits], const Filters& filters,
                                    uint32_t bin) {
  uint32_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits |= filters.binOf(logits[i]) == bin ? 1U << i : 0;
  if (bin < kFloorBin) return bits;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits &= logits[i] > kNeverDrawn ? ~0U : ~(1U << i);
  return bits;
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
      reached =
          bins.crossingOf(measure == Measure::Count
                              ? row.filters.topK
                              : row.filters.massToKeep(afterTopK ? row.massOfTopK : bins.total()),
                          found);
    }
    if (range.first == 0 && threadIdx.x == 0) row.bins[static_cast<unsigned>(measure)] = reached;
    bin = reached.number;
  }

  HIPSORT_DEVICE void addFrom(const float (&logits)[kTileLogits], uint32_t first,
                              const Filters& filters) const {
    const uint32_t bits = tokensInBin(logits, filters, bin);
    if (bits == 0) return;
    // An atomic inside the loop would leave a wave's lanes apart for the rest of the row.
    uint32_t slot = atomicAdd(size_, __popc(bits));
    forEachKeyOf(logits, first, bits, [&](TokenKey key) {
      if (slot < capacity_) list_[slot++] = key;
    });
  }

  uint32_t bin;  // Past the last if nothing is cut.

 private:
  TokenKey* list_;
  uint32_t capacity_;
  uint32_t* size_;
};

// Calls use(forEachKey), where forEachKey(visit) visits each token of the bin that a cut falls in.
// Each source of keys gets its own copy of `use`, which keeps the list's code short.
template <class Use>
HIPSORT_DEVICE void withBinTokens(const FullRowBatch& batch, const FullRow& row,
                                  const FullRowReader& reader, Measure measure, const Use& use) {
  const uint32_t size = row.binSizes[static_cast<unsigned>(measure)];
  if (size == 0) return;
  if (size <= batch.listSize) {
    const TokenKey* list = batch.lists + size_t{row.number} * batch.listSize;
    // Most lists fit, and then need fetching only once.
    TokenKey held[3];
#pragma unroll
    for (unsigned i = 0; i < 3; ++i) {
      held[i] = list[lesser<uint32_t>(threadIdx.x + i * kFullRowThreads, size - 1)];
    }
    use([&](const auto& visit) {
#pragma unroll 1
      for (uint32_t slot = threadIdx.x, i = 0; slot < size; slot += kFullRowThreads, ++i) {
        visit(i == 0 ? held[0] : i == 1 ? held[1] : i == 2 ? held[2] : list[slot]);
      }
    });
    return;
  }
  const Filters filters = row.filters;
  const uint32_t bin = row.binOf(measure).number;
  use([&](const auto& visit) {
    reader.forEachTile({0, batch.pieces}, [&](const float(&logits)[kTileLogits], uint32_t first) {
      forEachKeyOf(logits, first, tokensInBin(logits, filters, bin), visit);
    });
  });
}

// The key of the token at which the bin's tokens or weights add up to `left`.
template <class ForEachKey>
HIPSORT_DEVICE TokenKey findCut(const ForEachKey& forEachKey, const Filters& filters,
                                Measure measure, uint64_t left, BlockScan& blockScan) {
  __shared__ WeightedSelect<uint64_t, kFullRowThreads> select;
  return select.find(
      forEachKey, [](TokenKey key) { return key; },
      [&](TokenKey key) { return filters.measureOf(measure, logitOf(key)); }, left, blockScan);
}

}  // namespace hipsort::gpu
