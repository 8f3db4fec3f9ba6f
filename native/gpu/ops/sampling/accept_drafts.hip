// Every position of a draft has drawn by now, as if the drafts before it were right.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kAcceptThreads = 64;

__global__ void __launch_bounds__(kAcceptThreads) acceptDraftsKernel(Launch launch, Sample op) {
  const size_t sequence = launch.block() * kAcceptThreads + threadIdx.x;
  vendor::awaitPreviousKernel();
  if (sequence >= op.sequences()) return;
  int32_t* const tokens = op.tokens + sequence * op.positions;
  int32_t count = 0;
  bool following = true;
  for (uint32_t position = 0; position < op.positions; ++position) {
    const int32_t token = tokens[position] = following ? tokens[position] : -1;
    op.requests.noteDraw(sequence, token);
    count += token >= 0 ? 1 : 0;
    following = op.matchesDraft(sequence, position, token);
  }
  op.counts[sequence] = count;
}

}  // namespace

void acceptDrafts(Queue& queue, const Sample& op) {
  const Grid grid{ceilDiv<size_t>(op.sequences(), kAcceptThreads), kAcceptThreads};
  queue.launchDependent(acceptDraftsKernel, grid, op);
}

}  // namespace hipsort::gpu
