#include "gpu/ops/sampling/chunks.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

// The first of a request's biases that is for `token` or a later one.
HIPSORT_DEVICE uint32_t firstBiasFrom(const Request& request, uint32_t token) {
  uint32_t low = 0;
  for (uint32_t high = request.biasCount; low < high;) {
    const uint32_t probe = (low + high) / 2;
    if (request.bias[probe].token < token) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  return low;
}

__global__ void __launch_bounds__(kChunkThreads)
    adjustKernel(Launch launch, Sample op, Chunks tiles, float* adjusted) {
  __shared__ float staged[kTileLogits];
  const Chunk tile = tiles.own(launch);
  vendor::awaitPreviousKernel();
  const Request request = op.requests[tile.row];
  sweep(op.logits, tile, [&](float logit, uint32_t token) {
    const bool allowed = token < tile.end && op.mask.allows(tile.row, token);
    staged[token - tile.first] = allowed ? logit : kNeverDrawn;
  });
  __syncthreads();
  for (uint32_t i = firstBiasFrom(request, tile.first) + threadIdx.x;
       i < request.biasCount && request.bias[i].token < tile.end; i += kChunkThreads) {
    staged[request.bias[i].token - tile.first] += request.bias[i].added;
  }
  __syncthreads();
#pragma unroll 4
  for (uint32_t token = tile.first + threadIdx.x; token < tile.end; token += kChunkThreads) {
    const float logit = staged[token - tile.first];
    const uint32_t seen = request.history != nullptr ? request.history[token] : 0;
    adjusted[tile.row * tiles.width + token] = seen != 0 ? request.penalised(logit, seen) : logit;
  }
}

}  // namespace

Sample adjust(Queue& queue, Sample op, float* adjusted) {
  const uint32_t width = op.logits.width();
  const size_t rows = op.logits.rows.count;
  const Chunks tiles{width, ceilDiv(width, kTileLogits), kTileLogits};
  queue.launchDependent(adjustKernel, tiles.grid(rows), op, tiles, adjusted);
  op.logits = Logits::of({adjusted, DType::Float32, rows, width, width});
  return op;
}

}  // namespace hipsort::gpu
