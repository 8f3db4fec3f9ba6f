// One pass lists the bin that top-p cuts, and adds up each piece's weights from the bins before it.
// One block then cuts that bin, completes the sums, and looks inside the piece that the draw hits.
#include "gpu/ops/sampling/cut.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kChunkThreads)
    drawWeightsKernel(Launch launch, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  BlockScan blockScan(collectiveShared);
  const Chunk chunk = batch.chunks.own(launch);
  vendor::awaitPreviousKernel();
  const FullRow& row = batch.rows[chunk.row];
  if (!row.drawn) return;
  const Filters filters = row.filters;
  const float leastLogit = filters.cutsCount ? withoutNan(logitOf(row.lastOfTopK)) : kNeverDrawn;
  const auto lastTie = static_cast<uint32_t>(row.lastOfTopK);
  const BinLister lister(batch, chunk, Measure::Mass, blockScan);
  for (uint32_t number = chunk.first / batch.pieces.size; number * batch.pieces.size < chunk.end;
       ++number) {
    uint64_t sum = 0;
    sweep(batch.logits, batch.pieces.at(chunk.row, number), [&](float logit, uint32_t token) {
      const uint32_t bin = filters.binOf(logit);
      const bool inTopK = logit > leastLogit || (logit == leastLogit && token <= lastTie);
      if (inTopK && bin < lister.bin) sum += filters.drawWeightOf(logit, true);
      if (bin == lister.bin) lister.add(logit, token);
    });
    sum = blockScan.sum(sum);
    if (threadIdx.x == 0) batch.resultOf(chunk.row, number) = sum;
  }
}

// The token of a piece at which its weights reach `target`. The whole block calls it.
HIPSORT_DEVICE int32_t searchPiece(const Logits& logits, const Chunk& piece, const Filters& filters,
                                   TokenKey cut, uint64_t target, BlockScan& blockScan) {
  __shared__ Crossing found;
  for (uint32_t start = piece.first; start < piece.end; start += kTileLogits) {
    const uint32_t first = start + threadIdx.x * kLogitsPerThread;
    float own[kLogitsPerThread];
    readLogits(own, logits, piece, first, 1);
    const CumulativeSearch<kLogitsPerThread> tokens(blockScan, [&](unsigned i) {
      return filters.drawWeightOf(own[i], tokenKeyOf(own[i], first + i) <= cut);
    });
    const Crossing token = tokens.reach(target, found);
    if (token.number != Crossing::kNever) return static_cast<int32_t>(start + token.number);
    target = token.left;
  }
  return -1;  // A lender changed the logits meanwhile.
}

__global__ void __launch_bounds__(kChunkThreads)
    drawWideKernel(Launch launch, Sample op, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  __shared__ Crossing found;
  __shared__ Histogram<kChunkThreads> ofBin;
  BlockScan blockScan(collectiveShared);
  const size_t number = launch.block();
  ofBin.clear();
  vendor::awaitPreviousKernel();
  const FullRow& row = batch.rows[number];
  if (!row.drawn) return;
  const uint64_t ofEarlierBins =
      threadIdx.x < batch.pieces.count ? batch.resultOf(number, threadIdx.x) : 0;
  const auto tokens = BinTokens::of(batch, number, Measure::Mass);
  const TokenKey cut = lesser(row.lastOfTopK, findCut(tokens, Measure::Mass, blockScan));
  tokens.forEachKey([&](TokenKey rank) {
    ofBin.add(static_cast<uint32_t>(rank) / batch.pieces.size,
              tokens.filters.drawWeightOf(logitOf(rank), rank <= cut));
  });
  __syncthreads();

  const CumulativeSearch<1> pieces(
      blockScan, [&](unsigned /*i*/) { return ofEarlierBins + ofBin[threadIdx.x]; });
  const Crossing piece = pieces.reach(massToDraw(row.random, pieces.total()), found);
  if (piece.number == Crossing::kNever) return;
  const int32_t token = searchPiece(batch.logits, batch.pieces.at(number, piece.number),
                                    tokens.filters, cut, piece.left, blockScan);
  const size_t at = batch.firstRow + number;
  if (threadIdx.x == 0) op.requests.noteDraw(at, op.tokens[at] = token);
}

}  // namespace

void cutAtTopPAndDraw(Queue& queue, const Sample& op, const FullRowBatch& batch) {
  const size_t rows = batch.logits.rows.count;
  queue.launchDependent(drawWeightsKernel, batch.chunks.grid(rows), batch);
  queue.launchDependent(drawWideKernel, {rows, kChunkThreads}, op, batch);
}

}  // namespace hipsort::gpu
