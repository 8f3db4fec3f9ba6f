// One pass lists the bin that a cut falls in, and the last block to finish a row then cuts that
// bin. Top-p's pass also adds up each piece's weights, so its last block goes on to the draw.
// Top-k's is an earlier launch of the same kernel, which leaves the code in the caches.
#include "gpu/ops/sampling/crowded_bin.h"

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

HIPSORT_DEVICE void listBin(const CutBin& bin, const FullRowReader& reader, PieceRange range) {
  const Filters filters = bin.row.filters;
  reader.forEachTile(range, [&](const float(&logits)[kTileLogits], uint32_t first) {
    bin.list(logits, first, filters);
  });
}

// Lists the bin, and writes each piece's weight from the bins before it. `sums` is clear, and is
// left so. The whole block calls it.
HIPSORT_DEVICE void weighPieces(const CutBin& bin, const FullRowReader& reader, PieceRange range,
                                PieceSums& sums) {
  const Filters filters = bin.row.filters;
  const TokenKey lastOfTopK = bin.row.lastOfTopK;
#pragma unroll 1
  for (uint32_t piece = range.first; piece < range.end; ++piece) {
    uint64_t sum = 0;
    reader.forEachTile({piece, piece + 1}, [&](float(&logits)[kTileLogits], uint32_t first) {
      // This comes first, since tokens that weigh nothing could overflow the list.
      dropBelowMinP(filters, logits);
      if (filters.cuts(Measure::Mass)) {
        bin.list(logits, first, filters);
#pragma unroll
        for (float& logit : logits) logit = filters.binOf(logit) < bin.number ? logit : kNeverDrawn;
      }
      if (filters.cutsCount) dropPast(lastOfTopK, logits, first);
#pragma unroll
      for (const float logit : logits) sum += filters.drawing.weight(logit);
    });
    sum = subgroupSum(sum);
    if (threadIdx.x % kSubgroupLanes == 0) sums.add(piece, sum);
  }
  __syncthreads();
  if (threadIdx.x >= range.first && threadIdx.x < range.end) {
    bin.batch.pieceWeights[bin.row.number * bin.batch.pieces + threadIdx.x] = sums[threadIdx.x];
  }
  sums.clear();
}

// `mass` is this thread's part of what top-k keeps in its bin. The whole block calls it.
HIPSORT_DEVICE void storeTopK(const CutBin& bin, TokenKey cut, uint64_t mass) {
  const uint64_t* const masses = bin.batch.histogram(bin.row.number, Measure::Mass);
  const uint32_t before = bin.row.filters.cuts(Measure::Mass) ? lesser(bin.number, kBins) : 0;
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < before; i += kFullRowThreads) mass += masses[i];
  mass = bin.blockScan.sum(mass);
  if (threadIdx.x != 0) return;
  bin.row.lastOfTopK = cut;
  bin.row.massOfTopK = mass;
}

// `ofPiece` is the kept weight of piece threadIdx.x. The whole block calls it.
HIPSORT_DEVICE void draw(const CheckedSample& op, const FullRowBatch& batch, const FullRow& row,
                         const FullRowReader& reader, TokenKey cut, uint64_t ofPiece,
                         BlockScan& blockScan) {
  __shared__ Crossing found;
  const Filters filters = row.filters;
  const CumulativeSearch<1> pieces(blockScan, [&](unsigned /*i*/) { return ofPiece; });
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

// cutBin(keep) is as CutBin::cutList. `sums` is clear, and is left so. The whole block calls it.
template <class Cut>
HIPSORT_DEVICE void finishRow(const CheckedSample& op, const CutBin& bin,
                              const FullRowReader& reader, PieceSums& sums, const Cut& cutBin) {
  const FullRowBatch& batch = bin.batch;
  const bool draws = bin.measure == Measure::Mass;
  uint64_t ofPiece = draws && threadIdx.x < batch.pieces
                         ? batch.pieceWeights[bin.row.number * batch.pieces + threadIdx.x]
                         : 0;
  const TokenKey cut = cutBin([&](uint32_t piece, float logit, uint64_t count) {
    const Filters& filters = bin.row.filters;
    sums.add(piece, count * (draws ? filters.drawWeightOf(logit, true) : filters.massOf(logit)));
  });
  __syncthreads();
  ofPiece += sums[threadIdx.x];
  sums.clear();
  if (draws) {
    draw(op, batch, bin.row, reader, cut, ofPiece, bin.blockScan);
  } else {
    storeTopK(bin, cut, ofPiece);
  }
}

// With few rows, fetching code takes much of the time. Leaving crowded bins until last keeps the
// code for all other rows in one stretch. References to the kernel's arguments would move those to
// its stack.
template <bool kMayProcess>
HIPSORT_DEVICE_RARE void finishCrowdedRows(const CheckedSample op, const FullRowBatch batch,
                                           Measure measure, SharedProcessor& processorShared,
                                           PieceSums& sums, BlockScan::Shared& scanShared) {
  BlockScan blockScan(scanShared);
  batch.forEachShare([&](FullRow& row, PieceRange range) {
    const CutBin bin(batch, row, measure, blockScan);
    if (!bin.crowded) return;
    const FullRowReader reader(op, batch, row, kMayProcess, processorShared);
    __syncthreads();
    countCrowdedBin(bin, reader, range);
    if (!batch.finishes(row, measure, range)) return;
    finishRow(op, bin, reader, sums,
              [&](const auto& keep) { return cutCrowdedBin(bin, reader, keep); });
  });
}

template <bool kMayProcess>
__global__ void __launch_bounds__(kFullRowThreads, kFullRowOccupancy)
    cutFullRowKernel(Launch /*launch*/, CheckedSample op, FullRowBatch given, Measure measure) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ PieceSums sums;
  __shared__ SharedProcessor processorShared;
  BlockScan blockScan(scanShared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (*given.count == 0) return;
  sums.clear();
  const FullRowBatch batch = given.withJoinedPieces();
  bool anyCrowded = false;
  batch.forEachShare([&](FullRow& row, PieceRange range) {
    if (measure == Measure::Count && !row.filters.cutsCount) return;
    const FullRowReader reader(op, batch, row, kMayProcess, processorShared);
    __syncthreads();
    const CutBin bin(batch, row, measure, blockScan);
    if (measure == Measure::Count) {
      listBin(bin, reader, range);
    } else {
      weighPieces(bin, reader, range, sums);
    }
    anyCrowded |= bin.crowded;
    if (bin.crowded || !batch.finishes(row, measure, range)) return;
    finishRow(op, bin, reader, sums, [&](const auto& keep) { return bin.cutList(reader, keep); });
  });
  if (anyCrowded)
    finishCrowdedRows<kMayProcess>(op, batch, measure, processorShared, sums, scanShared);
}

}  // namespace

void cutFullRows(Queue& queue, const Grid& grid, const CheckedSample& op, const FullRowBatch& batch,
                 Measure measure) {
  queue.launchDependent(op.plan.processes ? cutFullRowKernel<true> : cutFullRowKernel<false>, grid,
                        op, batch, measure);
}

}  // namespace hipsort::gpu
