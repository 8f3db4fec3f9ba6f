// One pass lists the bin that top-p cuts, and adds up each piece's weights from the bins before it.
// The last block to finish a row then cuts that bin, completes the sums, and looks inside the piece
// that the draw hits.
#include "gpu/ops/sampling/cut.h"

namespace hipsort::gpu {
namespace {

using PieceSums = Histogram<kFullRowThreads>;

// Turns the tokens of a tile whose key is past `cut` into -Infinity.
HIPSORT_DEVICE void dropPast(TokenKey cut, float (&logits)[kTileLogits], uint32_t first) {
  const float least = withoutNan(logitOf(cut));
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) {
    const bool kept = logits[i] > least || (logits[i] == least && first + i <= tokenOf(cut));
    logits[i] = kept ? logits[i] : kNeverDrawn;
  }
}

HIPSORT_DEVICE void dropBelowMinP(const Filters& filters, float (&logits)[kTileLogits]) {
  if (filters.leastExponent == kNeverDrawn) return;
#pragma unroll
  for (float& logit : logits) logit = filters.passesMinP(logit) ? logit : kNeverDrawn;
}

HIPSORT_DEVICE void weighKept(const FullRowBatch& batch, FullRow& row, const FullRowReader& reader,
                              PieceRange range, PieceSums& sums, BlockScan& blockScan) {
  const Filters filters = row.filters;
  const BinLister lister(batch, row, filters, reader, range, Measure::Mass, blockScan);
  const TokenKey lastOfTopK = row.lastOfTopK;
#pragma unroll 1
  for (uint32_t piece = range.first; piece < range.end; ++piece) {
    uint64_t sum = 0;
    reader.forEachTile({piece, piece + 1}, [&](float(&logits)[kTileLogits], uint32_t first) {
      if (filters.cuts(Measure::Mass)) {
        lister.addFrom(logits, first, filters);
#pragma unroll
        for (float& logit : logits) logit = filters.binOf(logit) < lister.bin ? logit : kNeverDrawn;
      }
      if (filters.cutsCount) dropPast(lastOfTopK, logits, first);
      dropBelowMinP(filters, logits);
#pragma unroll
      for (const float logit : logits) sum += filters.drawing.weight(logit);
    });
    sum = subgroupSum(sum);
    if (threadIdx.x % kSubgroupLanes == 0) sums.add(piece, sum);
  }
}

// `ofBin` is clear.
HIPSORT_DEVICE void finishDraw(const Sample& op, const FullRowBatch& batch, const FullRow& row,
                               const FullRowReader& reader, PieceSums& ofBin,
                               BlockScan& blockScan) {
  __shared__ Crossing found;
  uint64_t ofPiece =
      threadIdx.x < batch.pieces ? batch.pieceWeights[row.number * batch.pieces + threadIdx.x] : 0;
  const Filters filters = row.filters;
  TokenKey cut = row.lastOfTopK;
  if (TiedCut::applies(row, Measure::Mass)) {
    const TiedCut tied = TiedCut::of(batch, row, reader, Measure::Mass, blockScan);
    cut = lesser(cut, tied.last);
    ofPiece += tied.ownTies * filters.drawWeightOf(tied.logit, true);
  } else {
    withBinTokens(batch, row, reader, Measure::Mass, [&](const auto& forEachKey) {
      cut = lesser(cut, findCut(forEachKey, filters, Measure::Mass, row.binOf(Measure::Mass).left,
                                blockScan));
      forEachKey([&](TokenKey key) {
        if (key <= cut)
          ofBin.add(reader.pieceOf(tokenOf(key)), filters.drawWeightOf(logitOf(key), true));
      });
      __syncthreads();
    });
  }
  const CumulativeSearch<1> pieces(blockScan,
                                   [&](unsigned /*i*/) { return ofPiece + ofBin[threadIdx.x]; });
  const Crossing piece = pieces.crossingOf(massToDraw(row.random, pieces.total()), found);
  if (piece.number == Crossing::kNever) return;
  const auto dropUnkept = [&](float(&logits)[kTileLogits], uint32_t first) {
    if (cut != kLastTokenKey) dropPast(cut, logits, first);
    dropBelowMinP(filters, logits);
  };
  const int32_t token = searchPiece(
      reader, batch.pieceTiles, piece, dropUnkept,
      [&](float logit) { return filters.drawing.weight(logit); }, blockScan);
  if (threadIdx.x != 0) return;
  op.requests.noteDraw(reader.row, op.tokens[reader.row] = token);
  if (batch.distributions != nullptr) batch.distributions[reader.row] = {0, cut, pieces.total()};
}

template <bool kMayProcess>
__global__ void __launch_bounds__(kFullRowThreads, kFullRowOccupancy)
    drawFullRowKernel(Launch /*launch*/, Sample op, FullRowBatch given) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ PieceSums sums;
  __shared__ SharedProcessor processorShared;
  BlockScan blockScan(scanShared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const FullRowBatch batch = given.withJoinedPieces();
  batch.forEachShare([&](FullRow& row, PieceRange range) {
    const FullRowReader reader(op, batch, row, kMayProcess, processorShared);
    sums.clear();
    __syncthreads();
    weighKept(batch, row, reader, range, sums, blockScan);
    __syncthreads();
    if (threadIdx.x >= range.first && threadIdx.x < range.end) {
      batch.pieceWeights[row.number * batch.pieces + threadIdx.x] = sums[threadIdx.x];
    }
    sums.clear();
    if (batch.finishes(row, Measure::Mass, range)) {
      finishDraw(op, batch, row, reader, sums, blockScan);
    }
  });
}

}  // namespace

void cutAtTopPAndDraw(Queue& queue, const Grid& grid, const Sample& op, const FullRowBatch& batch) {
  queue.launchDependent(op.plan.processes ? drawFullRowKernel<true> : drawFullRowKernel<false>,
                        grid, op, batch);
}

}  // namespace hipsort::gpu
