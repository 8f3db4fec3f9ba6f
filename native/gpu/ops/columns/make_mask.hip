#include "gpu/block/block_scan.h"
#include "gpu/runtime/task.h"
#include "ops/make_mask.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMaskThreads = 256;
constexpr unsigned kGatheredBitsPerThread = 8;

// A thread makes a word.
template <class Source>
__global__ void __launch_bounds__(kMaskThreads)
    makeMaskKernel(Launch launch, Source source, MaskTarget target) {
  const size_t word = launch.block() * kMaskThreads + threadIdx.x;
  vendor::awaitPreviousKernel();
  if (word < target.words) target.store(word, source.word(word));
}

// A subgroup makes each word by a vote, so that its loads of indices are contiguous.
__global__ void __launch_bounds__(kMaskThreads)
    gatherMaskKernel(Launch launch, GatheredBits source, MaskTarget target) {
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const size_t firstWord =
      (launch.block() * kMaskThreads + threadIdx.x) / kSubgroupLanes * kGatheredBitsPerThread;
  vendor::awaitPreviousKernel();
  bool bits[kGatheredBitsPerThread];
  const size_t first = firstWord * kMaskBits;
  const bool isPlain = source.bitsPerIndex == 1 &&
                       first + kGatheredBitsPerThread * kMaskBits <= source.indicesPerRow;
  if (isPlain) {
    // Whole words of the first row need no division, and their loads can all start at once.
    const auto last = static_cast<uint32_t>(source.width) - 1;
    uint32_t indices[kGatheredBitsPerThread];
#pragma unroll
    for (unsigned i = 0; i < kGatheredBitsPerThread; ++i) {
      indices[i] = source.indices[first + lane + i * kMaskBits];
    }
#pragma unroll
    for (unsigned i = 0; i < kGatheredBitsPerThread; ++i) {
      const uint32_t word = source.from[lesser(indices[i], last) / 32];
      bits[i] = ((word >> indices[i] % 32 & 1) != 0) | (indices[i] > last);
    }
  } else {
#pragma unroll
    for (unsigned i = 0; i < kGatheredBitsPerThread; ++i) {
      bits[i] = source.bit(lesser(first + i * kMaskBits + lane, source.length - 1));
    }
  }
  uint32_t own = 0;
#pragma unroll
  for (unsigned i = 0; i < kGatheredBitsPerThread; ++i) {
    const uint32_t word = vendor::subgroupBallot(bits[i]);
    if (lane == i) own = word;
  }
  if (lane < kGatheredBitsPerThread && firstWord + lane < target.words) {
    if (isPlain && source.validIndices != nullptr) own |= ~source.validIndices[firstWord + lane];
    target.store(firstWord + lane, own);
  }
}

template <class Source>
void launchMask(Queue& queue, const Source& source, MaskTarget target) {
  queue.launchDependent(makeMaskKernel<Source>,
                        {ceilDiv<size_t>(target.words, kMaskThreads), kMaskThreads}, source,
                        target);
}

void launchMask(Queue& queue, const GatheredBits& source, MaskTarget target) {
  constexpr size_t kWordsPerBlock = size_t{kMaskThreads} / kSubgroupLanes * kGatheredBitsPerThread;
  queue.launchDependent(gatherMaskKernel, {ceilDiv(target.words, kWordsPerBlock), kMaskThreads},
                        source, target);
}

}  // namespace

Task prepare(const MakeMask& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            std::visit([&](const auto& source) { launchMask(queue, source, op.target); },
                       op.source);
          }};
}

}  // namespace hipsort::gpu
