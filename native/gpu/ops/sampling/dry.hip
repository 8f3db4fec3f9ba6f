// One block a sequence writes DRY's penalties for each of its positions, before the logits are
// read.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kDryThreads = 512;

// As SoloTeam describes it.
struct BlockTeam {
  static constexpr bool kIsParallel = true;

  BlockScan& blockScan;

  static HIPSORT_DEVICE uint32_t rank() { return threadIdx.x; }
  static HIPSORT_DEVICE uint32_t size() { return kDryThreads; }
  static HIPSORT_DEVICE void synchronize() { __syncthreads(); }
  static HIPSORT_DEVICE void setBits(uint32_t& word, uint32_t bits) { atomicOr(&word, bits); }
  static HIPSORT_DEVICE void raise(uint32_t& word, uint32_t value) { atomicMax(&word, value); }

  HIPSORT_DEVICE uint64_t least(uint64_t value) const {
    return blockScan.unite<uint64_t>({value, 0}).least;
  }

  template <class Visit>
  static HIPSORT_DEVICE void find(const uint32_t* tokens, uint32_t count, TokenPair pair,
                                  const Visit& visit) {
    constexpr unsigned kInFlight = 8;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += kInFlight * kDryThreads) {
      uint32_t bits = 0;
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        const uint32_t index = first + i * kDryThreads;
        // The first token has none before it. A ring has room for two, so this stays inside it.
        const bool ends = pair.endsAt(tokens + greater(lesser(index, count - 1), 1U));
        bits |= (ends || index == 0) && index < count ? 1U << i : 0;
      }
#pragma unroll 1
      for (; bits != 0; bits &= bits - 1) visit(first + lowestBit(bits) * kDryThreads);
    }
  }
};

__global__ void __launch_bounds__(kDryThreads) dryPenaltiesKernel(Launch launch, Sample op) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  BlockTeam team{blockScan};
  const size_t sequence = launch.block();
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  Dry* const dry = op.requests[sequence].dry;
  if (dry == nullptr) return;
  const int32_t* const drafts = op.draftsOf(sequence);
#pragma unroll 1
  for (uint32_t position = 0; position < op.positions; ++position) {
    if (position > 0 && drafts[position - 1] < 0) return;
    DryStep(team, *dry, drafts, position)
        .writePenalties(op.dryPenaltiesOf(*dry, sequence, position), *dry);
  }
}

}  // namespace

size_t draftPenaltyWords(const Sample& op) {
  const size_t drafts = op.logits.rows.count - op.sequences();
  return op.plan.rare.dry ? drafts * DryPenalties::wordsFor(op.logits.width()) : 0;
}

void writeDryPenalties(Queue& queue, const Sample& op) {
  queue.launchDependent(dryPenaltiesKernel, {op.sequences(), kDryThreads}, op);
}

}  // namespace hipsort::gpu
