#include "gpu/ops/sampling/cut.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kChunkThreads) listTopKKernel(Launch launch, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  BlockScan blockScan(collectiveShared);
  const Chunk chunk = batch.chunks.own(launch);
  vendor::awaitPreviousKernel();
  const FullRow& row = batch.rows[chunk.row];
  if (!row.drawn || !row.filters.cutsCount) return;
  const Filters filters = row.filters;
  const BinLister lister(batch, chunk, Measure::Count, blockScan);
  sweep(batch.logits, chunk, [&](float logit, uint32_t token) {
    if (filters.binOf(logit) == lister.bin) lister.add(logit, token);
  });
}

__global__ void __launch_bounds__(kChunkThreads) cutTopKKernel(Launch launch, FullRowBatch batch) {
  __shared__ BlockScan::Shared collectiveShared;
  BlockScan blockScan(collectiveShared);
  vendor::awaitPreviousKernel();
  FullRow& row = batch.rows[launch.block()];
  if (!row.drawn || !row.filters.cutsCount) return;
  const auto tokens = BinTokens::of(batch, launch.block(), Measure::Count);
  const TokenKey cut = findCut(tokens, Measure::Count, blockScan);

  uint64_t mass = 0;
  for (uint32_t bin = threadIdx.x; bin < lesser(tokens.bin, kBins); bin += kChunkThreads) {
    mass += batch.histogram(tokens.row, Measure::Mass)[bin];
  }
  tokens.forEachKey(
      [&](TokenKey rank) { mass += rank <= cut ? tokens.filters.massOf(logitOf(rank)) : 0; });
  mass = blockScan.sum(mass);
  if (threadIdx.x != 0) return;
  row.lastOfTopK = cut;
  row.massOfTopK = mass;
}

}  // namespace

void cutAtTopK(Queue& queue, const FullRowBatch& batch) {
  const size_t rows = batch.logits.rows.count;
  queue.launchDependent(listTopKKernel, batch.chunks.grid(rows), batch);
  queue.launchDependent(cutTopKKernel, {rows, kChunkThreads}, batch);
}

}  // namespace hipsort::gpu
