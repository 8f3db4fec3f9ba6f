// One block a sequence writes DRY's penalties for each of its positions, before the logits are
// read.
#include "gpu/ops/sampling/stages.h"
#include "sampling/dry_step.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kDryThreads = 512;

// A team as DryStep describes it.
class BlockTeam {
 public:
  static constexpr uint32_t kBatch = 8 * kDryThreads;

  struct Shared {
    BlockScan::Shared scan;
    DryMatch matches[kBatch];
    uint32_t added;  // Over all batches so far, which saves a barrier for each.
  };

  // The block meets a barrier before it adds a match.
  explicit HIPSORT_DEVICE BlockTeam(Shared& shared) : shared_(shared), blockScan_(shared.scan) {
    if (threadIdx.x == 0) shared.added = 0;
  }

  static HIPSORT_DEVICE uint32_t rank() { return threadIdx.x; }
  static HIPSORT_DEVICE uint32_t size() { return kDryThreads; }
  static HIPSORT_DEVICE void synchronize() { __syncthreads(); }
  static HIPSORT_DEVICE void setBit(uint32_t& word, uint32_t bit) { atomicOr(&word, bit); }
  static HIPSORT_DEVICE void raise(uint32_t& word, uint32_t value) { atomicMax(&word, value); }

  // Brings up to a batch of words into the cache. Nothing waits for a load whose value is unused.
  static HIPSORT_DEVICE void prefetch(const void* words, uint32_t count) {
    const uint32_t first = threadIdx.x * (kBatch / kDryThreads);
    if (first >= count) return;
    [[maybe_unused]] const uint32_t word = static_cast<const volatile uint32_t*>(words)[first];
  }

  HIPSORT_DEVICE uint64_t least(uint64_t value) {
    return blockScan_.unite<uint64_t>({value, 0}).least;
  }

  template <class Visit>
  static HIPSORT_DEVICE void find(const uint32_t* tokens, uint32_t count, TokenPair pair,
                                  const Visit& visit) {
    uint32_t bits = 0;
#pragma unroll
    for (unsigned i = 0; i < kBatch / kDryThreads; ++i) {
      const uint32_t index = threadIdx.x + i * kDryThreads;
      // Loads without a branch are all in flight at once.
      const bool ends = pair.endsAt(tokens + lesser(index, count - 1));
      bits |= ends && index < count ? 1U << i : 0;
    }
#pragma unroll 1
    for (; bits != 0; bits &= bits - 1) visit(threadIdx.x + lowestBit(bits) * kDryThreads);
  }

  HIPSORT_DEVICE void add(uint32_t distance) {
    match(atomicAdd(&shared_.added, 1U) - added_).distance = distance;
  }

  HIPSORT_DEVICE uint32_t finishBatch() {
    __syncthreads();
    const uint32_t count = shared_.added - added_;
    added_ += count;
    return count;
  }

  HIPSORT_DEVICE DryMatch& match(uint32_t number) { return shared_.matches[number]; }

 private:
  Shared& shared_;
  BlockScan blockScan_;
  uint32_t added_ = 0;
};

__global__ void __launch_bounds__(kDryThreads) dryPenaltiesKernel(Launch launch, CheckedSample op) {
  __shared__ BlockTeam::Shared shared;
  BlockTeam team(shared);
  const size_t sequence = launch.block();
  __syncthreads();
  vendor::awaitPreviousKernel();
  // Not before: the next kernel reads the logits and the requests as soon as it starts.
  vendor::letNextKernelStart();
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

size_t draftPenaltyWords(const CheckedSample& op) {
  const size_t drafts = op.logits.rows.count - op.sequences();
  return op.plan.dry ? drafts * DryPenalties::wordsFor(op.logits.width()) : 0;
}

void writeDryPenalties(Queue& queue, const CheckedSample& op) {
  queue.launchDependent(dryPenaltiesKernel, {op.sequences(), kDryThreads}, op);
}

}  // namespace hipsort::gpu
