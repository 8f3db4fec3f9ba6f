// Finds where top-k or top-p cuts a histogram bin that has too many tokens to list. Usually they
// all have one logit, and then their count in each piece of the row locates the cut. Otherwise one
// block reads the row again.
#pragma once

#include "gpu/ops/sampling/cut.h"

namespace hipsort::gpu {

// Calls visit(key) in one thread of the block, for each of the bin's tokens in these pieces.
template <class Visit>
HIPSORT_DEVICE void forEachKeyIn(const CutBin& bin, const FullRowReader& reader, PieceRange range,
                                 const Visit& visit) {
  reader.forEachTile(range, [&](const float(&logits)[kTileLogits], uint32_t first) {
    forEachKeyOf(logits, first, tokensInBin(logits, bin.row.filters, bin.number), visit);
  });
}

// One block's part in counting the bin's tokens. The whole block calls it.
HIPSORT_DEVICE void countCrowdedBin(const CutBin& bin, const FullRowReader& reader,
                                    PieceRange range) {
  FullRow& row = bin.row;
  Range<uint32_t> logitKeys{~0U, 0};
#pragma unroll 1
  for (uint32_t piece = range.first; piece < range.end; ++piece) {
    uint32_t count = 0;
    forEachKeyIn(bin, reader, {piece, piece + 1}, [&](TokenKey key) {
      if (key > row.lastOfTopK) return;
      ++count;
      logitKeys = {lesser(logitKeys.least, logitKeyOf(key)),
                   greater(logitKeys.most, logitKeyOf(key))};
    });
    count = bin.blockScan.scan(count).total;
    if (threadIdx.x == 0) bin.batch.pieceTies[row.number * bin.batch.pieces + piece] = count;
  }
  logitKeys = bin.blockScan.unite(logitKeys);
  if (threadIdx.x != 0) return;
  Range<uint32_t>& all = row.binLogits[static_cast<unsigned>(bin.measure)];
  atomicMin(&all.least, logitKeys.least);
  atomicMax(&all.most, logitKeys.most);
}

// As CutBin::cutList, for a bin whose tokens all have this logit.
template <class Keep>
HIPSORT_DEVICE TokenKey cutTies(const CutBin& bin, const FullRowReader& reader, float logit,
                                const Keep& keep) {
  __shared__ Crossing found;
  const FullRowBatch& batch = bin.batch;
  const uint64_t each = greater<uint64_t>(bin.row.filters.measureOf(bin.measure, logit), 1);
  const uint64_t own =
      threadIdx.x < batch.pieces ? batch.pieceTies[bin.row.number * batch.pieces + threadIdx.x] : 0;
  const CumulativeSearch<1> pieces(bin.blockScan, [&](unsigned /*i*/) { return own; });
  const Crossing piece = pieces.crossingOf(ceilDiv(CutBin::left(), each), found);
  if (threadIdx.x <= piece.number) {
    keep(threadIdx.x, logit, threadIdx.x == piece.number ? piece.left : own);
  }
  if (piece.number == Crossing::kNever) return bin.row.lastOfTopK;
  const int32_t token = searchPiece(
      reader, batch.pieceTiles, piece, [](auto& /*logits*/, uint32_t /*first*/) {},
      [&](float other) { return other == logit ? 1U : 0U; }, bin.blockScan);
  return tokenKeyOf(logit, token);
}

// As CutBin::cutList, once all blocks have counted their parts.
template <class Keep>
HIPSORT_DEVICE TokenKey cutCrowdedBin(const CutBin& bin, const FullRowReader& reader,
                                      const Keep& keep) {
  const Range<uint32_t> logitKeys = bin.row.binLogits[static_cast<unsigned>(bin.measure)];
  if (logitKeys.least >= logitKeys.most) {
    return cutTies(bin, reader, logitOfKey(logitKeys.least), keep);
  }
  return bin.cut(reader, keep, [&](const auto& visit) {
    forEachKeyIn(bin, reader, {0, bin.batch.pieces}, visit);
  });
}

}  // namespace hipsort::gpu
