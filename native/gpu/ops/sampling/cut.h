// Finds where top-k or top-p cuts a full row. Its histogram gives the bin, all blocks list that
// bin's tokens, and then the last of them to finish searches the list.
#pragma once

#include "gpu/ops/sampling/full_row.h"
#include "gpu/ops/sampling/weighted_select.h"

namespace hipsort::gpu {

// It also holds the tokens that have no weight at all, which are never listed.
inline constexpr auto kFloorBin = static_cast<uint32_t>(-Softmax::kFloor * kBinsPerPower);

// A bit for each token of a tile that is in `bin`.
HIPSORT_DEVICE uint32_t tokensInBin(const float (&logits)[kTileLogits], const Filters& filters,
                                    uint32_t bin) {
  uint32_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits |= filters.binOf(logits[i]) == bin ? 1U << i : 0;
  if (bin != kFloorBin) return bits;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits &= ~((1 - filters.countOf(logits[i])) << i);
  return bits;
}

// The bin that a row's cut falls in. The whole block calls each member.
class CutBin {
 public:
  HIPSORT_DEVICE CutBin(const FullRowBatch& rowBatch, FullRow& fullRow, Measure cutMeasure,
                        BlockScan& scan)
      : batch(rowBatch), row(fullRow), measure(cutMeasure), blockScan(scan) {
    const Filters& filters = row.filters;
    if (!filters.cuts(measure)) return;
    const uint64_t* own = batch.histogram(row.number, measure) + threadIdx.x * kBinsPerThread;
    const CumulativeSearch<kBinsPerThread> bins(blockScan, [&](unsigned i) { return own[i]; });
    const bool afterTopK = filters.cutsCount && !filters.fullMass;
    const Crossing reached = bins.crossingOf(
        measure == Measure::Count ? filters.topK
                                  : filters.massToKeep(afterTopK ? row.massOfTopK : bins.total()),
        found());
    number = reached.number;
    crowded = number != Crossing::kNever && batch.listSize >= FullRowBatch::kShortestPartialList &&
              reached.term > leastMeasure() * batch.listSize;
  }

  // What its tokens must add up to.
  static HIPSORT_DEVICE uint64_t left() { return found().left; }

  // Adds a tile's tokens to the list. Each thread has its own tile, or none.
  HIPSORT_DEVICE void list(const float (&logits)[kTileLogits], uint32_t first,
                           const Filters& filters) const {
    const uint32_t bits = tokensInBin(logits, filters, crowded ? Crossing::kNever : number);
    if (bits == 0) return;
    // An atomic inside the loop would leave a wave's lanes apart for the rest of the row.
    uint32_t slot = atomicAdd(&listed(), __popc(bits));
    forEachKeyOf(logits, first, bits, [&](TokenKey key) {
      if (slot < batch.listSize) keys()[slot++] = key;
    });
  }

  // Gives the key of the last token that is kept, once all blocks have listed theirs. It calls
  // keep(piece, logit, count) in one thread for the bin's tokens up to that.
  template <class Keep>
  HIPSORT_DEVICE TokenKey cutList(const FullRowReader& reader, const Keep& keep) const {
    // It overflows only if a lender changed the logits meanwhile.
    const uint32_t size = lesser(listed(), batch.listSize);
    if (size == 0) return row.lastOfTopK;
    // Most lists fit, and then need fetching only once.
    TokenKey held[3];
#pragma unroll
    for (unsigned i = 0; i < 3; ++i) {
      held[i] = keys()[lesser<uint32_t>(threadIdx.x + i * kFullRowThreads, size - 1)];
    }
    return cut(reader, keep, [&](const auto& visit) {
#pragma unroll 1
      for (uint32_t slot = threadIdx.x, i = 0; slot < size; slot += kFullRowThreads, ++i) {
        visit(i == 0 ? held[0] : i == 1 ? held[1] : i == 2 ? held[2] : keys()[slot]);
      }
    });
  }

  // The same, where forEachKey(visit) visits each of the bin's tokens.
  template <class Keep, class ForEachKey>
  HIPSORT_DEVICE TokenKey cut(const FullRowReader& reader, const Keep& keep,
                              const ForEachKey& forEachKey) const {
    const Filters filters = row.filters;
    const TokenKey reached = select().find(
        forEachKey, [](TokenKey key) { return key; },
        [&](TokenKey key) { return filters.measureOf(measure, logitOf(key)); }, left(), blockScan);
    const TokenKey last = lesser(reached, row.lastOfTopK);
    forEachKey([&](TokenKey key) {
      if (key <= last) keep(reader.pieceOf(tokenOf(key)), logitOf(key), 1);
    });
    return last;
  }

  const FullRowBatch& batch;
  FullRow& row;
  Measure measure;
  BlockScan& blockScan;
  uint32_t number = Crossing::kNever;  // Past the last if nothing is cut.
  bool crowded = false;                // Whether they may overflow the list. See crowded_bin.h.

 private:
  static HIPSORT_DEVICE Crossing& found() {
    __shared__ Crossing crossing;
    return crossing;
  }

  static HIPSORT_DEVICE WeightedSelect<uint64_t, kFullRowThreads>& select() {
    __shared__ WeightedSelect<uint64_t, kFullRowThreads> shared;
    return shared;
  }

  // Of any token that is listed.
  HIPSORT_DEVICE uint64_t leastMeasure() const {
    if (measure == Measure::Count) return 1;
    const float belowBin = (static_cast<float>(number) + 1.25F) * (-1 / kBinsPerPower);
    return row.filters.filtering.weightAt(Softmax::floored(belowBin));
  }

  HIPSORT_DEVICE uint32_t& listed() const { return row.listed[static_cast<unsigned>(measure)]; }
  HIPSORT_DEVICE TokenKey* keys() const {
    return batch.lists + size_t{row.number} * batch.listSize;
  }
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

}  // namespace hipsort::gpu
