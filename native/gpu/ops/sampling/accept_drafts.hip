// Every position of a draft has drawn by now, as if the drafts before it were right.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kAcceptThreads = 64;

__global__ void __launch_bounds__(kAcceptThreads)
    acceptDraftsKernel(Launch launch, CheckedSample op) {
  const size_t sequence = launch.block() * kAcceptThreads + threadIdx.x;
  vendor::awaitPreviousKernel();
  if (sequence >= op.sequences()) return;
  int32_t* const tokens = op.tokens + sequence * op.positions;
  uint32_t count = 0;
  bool following = true;
#pragma unroll 4
  for (uint32_t position = 0; position < op.positions; ++position) {
    const int32_t token = tokens[position];
    count += following && token >= 0 ? 1 : 0;
    following &= op.matchesDraft(sequence, position, token);
  }
  op.requests.noteDraws(sequence, count, [&](uint32_t i) { return tokens[i]; });
  for (uint32_t position = count; position < op.positions; ++position) tokens[position] = -1;
  op.counts[sequence] = static_cast<int32_t>(count);
}

}  // namespace

void acceptDrafts(Queue& queue, const CheckedSample& op) {
  const Grid grid{ceilDiv<size_t>(op.sequences(), kAcceptThreads), kAcceptThreads};
  queue.launchDependent(acceptDraftsKernel, grid, op);
}

}  // namespace hipsort::gpu
