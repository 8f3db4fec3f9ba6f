// Finds where top-k or top-p cuts a full row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then the last of them to finish searches the list. A bin that is too
// crowded to list is mostly of equal logits, and for those a count in each piece is enough.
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

// The size of a bin that was counted, and not listed.
inline constexpr uint32_t kCrowded = ~0U;

// Whether a bin that adds up to `sum` may overflow the list.
HIPSORT_DEVICE bool isCrowded(const Filters& filters, Measure measure, uint32_t bin, uint64_t sum,
                              uint32_t listSize) {
  if (measure == Measure::Count) return sum > listSize;
  // The weights of a bin are within 2% of its greatest.
  const float greatest = static_cast<float>(bin) * (-1 / kBinsPerPower);
  return sum > filters.filtering.weightAt(Softmax::floored(greatest)) * (listSize - listSize / 32);
}

// One block's part in counting a crowded bin. The whole block calls it.
HIPSORT_DEVICE void countTies(const FullRowBatch& batch, FullRow& row, const FullRowReader& reader,
                              PieceRange range, Measure measure, uint32_t bin,
                              BlockScan& blockScan) {
  Range<uint32_t> logitKeys{~0U, 0};
#pragma unroll 1
  for (uint32_t piece = range.first; piece < range.end; ++piece) {
    uint32_t count = 0;
    reader.forEachTile({piece, piece + 1}, [&](const float(&logits)[kTileLogits], uint32_t first) {
      forEachKeyOf(logits, first, tokensInBin(logits, row.filters, bin), [&](TokenKey key) {
        if (key > row.lastOfTopK) return;
        ++count;
        logitKeys = {lesser(logitKeys.least, logitKeyOf(key)),
                     greater(logitKeys.most, logitKeyOf(key))};
      });
    });
    count = blockScan.scan(count).total;
    if (threadIdx.x == 0) batch.pieceTies[row.number * batch.pieces + piece] = count;
  }
  logitKeys = blockScan.unite(logitKeys);
  if (threadIdx.x != 0) return;
  const auto index = static_cast<unsigned>(measure);
  atomicMin(&row.binLogits[index].least, logitKeys.least);
  atomicMax(&row.binLogits[index].most, logitKeys.most);
  atomicMax(&row.binSizes[index], kCrowded);
}

// One block's part in listing the bin that a cut falls in. The whole block constructs it.
class BinLister {
 public:
  HIPSORT_DEVICE BinLister(const FullRowBatch& batch, FullRow& row, const Filters& filters,
                           const FullRowReader& reader, PieceRange range, Measure measure,
                           BlockScan& blockScan)
      : list_(batch.lists + size_t{row.number} * batch.listSize),
        capacity_(batch.listSize),
        size_(row.binSizes + static_cast<unsigned>(measure)) {
    __shared__ Crossing found;
    Crossing reached{Crossing::kNever, 0, 0};
    if (filters.cuts(measure)) {
      const uint64_t* own = batch.histogram(row.number, measure) + threadIdx.x * kBinsPerThread;
      const CumulativeSearch<kBinsPerThread> bins(blockScan, [&](unsigned i) { return own[i]; });
      const bool afterTopK = filters.cutsCount && !filters.fullMass;
      reached = bins.crossingOf(measure == Measure::Count
                                    ? filters.topK
                                    : filters.massToKeep(afterTopK ? row.massOfTopK : bins.total()),
                                found);
    }
    if (range.first == 0 && threadIdx.x == 0) row.bins[static_cast<unsigned>(measure)] = reached;
    listedBin_ = bin = reached.number;
    if (bin == Crossing::kNever || batch.listSize < FullRowBatch::kShortestPartialList) return;
    if (isCrowded(filters, measure, bin, reached.term, batch.listSize)) {
      countTies(batch, row, reader, range, measure, bin, blockScan);
      listedBin_ = Crossing::kNever;
    }
  }

  HIPSORT_DEVICE void addFrom(const float (&logits)[kTileLogits], uint32_t first,
                              const Filters& filters) const {
    const uint32_t bits = tokensInBin(logits, filters, listedBin_);
    if (bits == 0) return;
    // An atomic inside the loop would leave a wave's lanes apart for the rest of the row.
    uint32_t slot = atomicAdd(size_, __popc(bits));
    forEachKeyOf(logits, first, bits, [&](TokenKey key) {
      if (slot < capacity_) list_[slot++] = key;
    });
  }

  uint32_t bin;  // Past the last if nothing is cut.

 private:
  uint32_t listedBin_;
  TokenKey* list_;
  uint32_t capacity_;
  uint32_t* size_;
};

// The token of a piece at which the running sum of its terms reaches `piece.left`, or -1.
// filter(logits, firstToken) may drop some of a tile's logits. The whole block calls it.
template <class Filter, class TermOf>
HIPSORT_DEVICE int32_t searchPiece(const FullRowReader& reader, uint32_t tiles, Crossing piece,
                                   const Filter& filter, const TermOf& termOf,
                                   BlockScan& blockScan) {
  __shared__ Crossing found;
#pragma unroll 1
  for (uint32_t start = 0; start < tiles; start += kFullRowThreads) {
    float own[kTileLogits];
    const uint32_t first = reader.readTile(piece.number * tiles + start + threadIdx.x, own);
    filter(own, first);
    const CumulativeSearch<kTileLogits> tokens(blockScan,
                                               [&](unsigned i) { return termOf(own[i]); });
    const Crossing token = tokens.crossingOf(piece.left, found);
    if (token.number != Crossing::kNever) {
      return static_cast<int32_t>(first - threadIdx.x * kTileLogits + token.number);
    }
    piece.left = token.left;
  }
  return -1;  // A lender changed the logits meanwhile.
}

// Where a cut falls in a crowded bin of equal logits.
struct TiedCut {
  float logit;
  TokenKey last;
  uint64_t ownTies;  // How many it keeps in piece threadIdx.x.

  static HIPSORT_DEVICE bool applies(const FullRow& row, Measure measure) {
    const auto index = static_cast<unsigned>(measure);
    return row.binSizes[index] == kCrowded &&
           row.binLogits[index].least >= row.binLogits[index].most;
  }

  // The whole block calls it.
  static HIPSORT_DEVICE TiedCut of(const FullRowBatch& batch, const FullRow& row,
                                   const FullRowReader& reader, Measure measure,
                                   BlockScan& blockScan) {
    __shared__ Crossing found;
    const float logit = logitOfKey(row.binLogits[static_cast<unsigned>(measure)].least);
    const uint64_t each = greater<uint64_t>(row.filters.measureOf(measure, logit), 1);
    const uint64_t own =
        threadIdx.x < batch.pieces ? batch.pieceTies[row.number * batch.pieces + threadIdx.x] : 0;
    const CumulativeSearch<1> pieces(blockScan, [&](unsigned /*i*/) { return own; });
    const Crossing piece = pieces.crossingOf(ceilDiv(row.binOf(measure).left, each), found);
    if (piece.number == Crossing::kNever) return {logit, kLastTokenKey, own};
    const int32_t token = searchPiece(
        reader, batch.pieceTiles, piece, [](auto& /*logits*/, uint32_t /*first*/) {},
        [&](float other) { return other == logit ? 1U : 0U; }, blockScan);
    const uint64_t kept = threadIdx.x == piece.number ? piece.left : 0;
    return {logit, tokenKeyOf(logit, token), threadIdx.x < piece.number ? own : kept};
  }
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
