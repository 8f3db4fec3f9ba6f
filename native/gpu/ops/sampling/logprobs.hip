// Log-probabilities: the raw logits' weights add up by chunks, and one block a row finishes.
#include "gpu/ops/sampling/chunks.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

struct RawRows {
  Logits logits;
  Logits best;
  const int32_t* bestTokens;
  Chunks chunks;
  uint64_t* masses;  // [row][chunk]

  HIPSORT_DEVICE Softmax softmaxOf(size_t row) const {
    return Softmax::of(best.width() > 0 ? best.at(row, 0) : kNeverDrawn, 1, logits.width());
  }
};

__global__ void __launch_bounds__(kChunkThreads) rawMassKernel(Launch launch, RawRows raw) {
  __shared__ BlockScan::Shared collectiveShared;
  const Chunk chunk = raw.chunks.own(launch);
  vendor::awaitPreviousKernel();
  const Softmax softmax = raw.softmaxOf(chunk.row);
  uint64_t mass = 0;
  sweep(raw.logits, chunk, [&](float logit, uint32_t /*token*/) { mass += softmax.weight(logit); });
  mass = BlockScan(collectiveShared).sum(mass);
  if (threadIdx.x == 0) raw.masses[launch.block()] = mass;
}

__global__ void __launch_bounds__(kChunkThreads)
    reportKernel(Launch launch, RawRows raw, const int32_t* tokens, Logprobs report) {
  __shared__ BlockScan::Shared collectiveShared;
  const size_t row = launch.block();
  vendor::awaitPreviousKernel();
  const uint32_t chunks = raw.chunks.count;
  const uint64_t mass = BlockScan(collectiveShared)
                            .sum(threadIdx.x < chunks ? raw.masses[row * chunks + threadIdx.x] : 0);
  const Softmax softmax = raw.softmaxOf(row);
  if (report.logprobs != nullptr && threadIdx.x == 0) {
    report.logprobs[row] = tokens[row] < 0 ? __builtin_nanf("")
                                           : softmax.logprob(raw.logits.at(row, tokens[row]), mass);
  }
  for (size_t rank = threadIdx.x; rank < report.topCount; rank += kChunkThreads) {
    const float logit = raw.best.at(row, rank);
    if (logit > kNeverDrawn) {
      report.topTokens[row * report.topCount + rank] = raw.bestTokens[row * report.topCount + rank];
      report.topLogprobs[row * report.topCount + rank] = softmax.logprob(logit, mass);
    } else if (rank == 0 || raw.best.at(row, rank - 1) > kNeverDrawn) {
      report.fillFrom(rank, raw.logits, row);
    }
  }
}

}  // namespace

size_t logprobsScratchBytes(const Sample& op, const Hardware& hardware) {
  return op.logits.rows.count * Chunks::filling(op.logits.rows, hardware).count * sizeof(uint64_t);
}

void report(Queue& queue, const Sample& op, const Hardware& hardware, StagedTopK::Results best,
            std::byte* scratch) {
  const Rows& rows = op.logits.rows;
  const size_t k = op.report.rankedOf(rows.width);
  const RawRows raw{op.logits, Logits::of({best.values, rows.dtype, rows.count, k, k}),
                    best.indices, Chunks::filling(rows, hardware),
                    reinterpret_cast<uint64_t*>(scratch)};
  queue.launchDependent(rawMassKernel, raw.chunks.grid(rows.count), raw);
  queue.launchDependent(reportKernel, {rows.count, kChunkThreads}, raw, op.tokens, op.report);
}

}  // namespace hipsort::gpu
