// Each block counts the set bits of its span of words. Then it writes from where the earlier spans
// end, through shared memory, so that its stores are contiguous.
#include "gpu/block/block_scan.h"
#include "gpu/runtime/task.h"
#include "ops/nonzero.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kNonZeroThreads = 256;  // Each takes one word of a tile.
constexpr unsigned kNonZeroBlocksPerUnit = 8;

struct WordSpans {
  uint32_t count;
  uint32_t words;  // In each; whole tiles.
  uint32_t* setBits;
};

__global__ void __launch_bounds__(kNonZeroThreads)
    countSetBitsKernel(Launch launch, NonZero op, WordSpans spans) {
  __shared__ BlockScan::Shared shared;
  const size_t first = launch.block() * spans.words;
  const size_t end = lesser(first + spans.words, op.words);
  vendor::awaitPreviousKernel();
  uint32_t own = 0;
#pragma unroll 4
  for (size_t word = first + threadIdx.x; word < end; word += kNonZeroThreads) {
    own += __popc(op.mask[word]);
  }
  const uint32_t total = BlockScan(shared).scan(own).total;
  if (threadIdx.x == 0) spans.setBits[launch.block()] = total;
}

__global__ void __launch_bounds__(kNonZeroThreads)
    listSetBitsKernel(Launch launch, NonZero op, WordSpans spans) {
  __shared__ BlockScan::Shared shared;
  __shared__ uint16_t staged[kNonZeroThreads * kMaskBits];
  BlockScan blockScan(shared);
  vendor::awaitPreviousKernel();
  uint64_t sums = 0;  // Of the earlier spans, above that of all.
  for (uint32_t span = threadIdx.x; span < spans.count; span += kNonZeroThreads) {
    const uint64_t setBits = spans.setBits[span];
    sums += span < launch.block() ? setBits << 32 | setBits : setBits;
  }
  sums = blockScan.sum(sums);
  const auto total = static_cast<uint32_t>(sums);
  size_t slot = sums >> 32;

  const size_t end = lesser((launch.block() + 1) * spans.words, op.words);
  for (size_t first = launch.block() * spans.words; first < end; first += kNonZeroThreads) {
    const size_t word = first + threadIdx.x;
    uint32_t bits = word < end ? op.mask[word] : 0;
    // Its barrier also lets every thread finish with the last tile.
    const Prefix<uint32_t> prefix = blockScan.scan<uint32_t>(__popc(bits));
    if (op.setBefore != nullptr && word < end) {
      op.setBefore[word] = static_cast<uint32_t>(slot) + prefix.before;
    }
    if (slot < op.slots) {
      for (uint32_t at = prefix.before + __popc(bits); bits != 0;) {
        const unsigned bit = bitWidth(bits) - 1;
        staged[--at] = static_cast<uint16_t>(threadIdx.x * kMaskBits + bit);
        bits ^= 1U << bit;
      }
      __syncthreads();
      const auto count = static_cast<uint32_t>(lesser<size_t>(prefix.total, op.slots - slot));
      for (uint32_t i = threadIdx.x; i < count; i += kNonZeroThreads) {
        op.indices[slot + i] = static_cast<int32_t>(first * kMaskBits + staged[i]);
      }
    }
    slot += prefix.total;
  }

  const size_t thread = launch.block() * kNonZeroThreads + threadIdx.x;
  const size_t threads = size_t{spans.count} * kNonZeroThreads;
  const int32_t filler = op.fillValue();
  for (size_t i = total + thread; i < op.slots; i += threads) op.indices[i] = filler;
  for (size_t word = thread; word < op.entryWords(); word += threads) op.storeEntries(word, total);
  if (thread == 0) op.report(total);
}

}  // namespace

Task prepare(const NonZero& op, const Target& target) {
  // A short mask may still have many slots to fill.
  const size_t work = std::max({op.words, op.slots / kMaskBits, size_t{1}});
  const size_t most = size_t{target.hardware.computeUnits} * kNonZeroBlocksPerUnit;
  const auto words = static_cast<uint32_t>(roundUp<size_t>(ceilDiv(work, most), kNonZeroThreads));
  const auto count = static_cast<uint32_t>(ceilDiv<size_t>(work, words));
  return {count * sizeof(uint32_t), [=](Queue& queue, std::byte* scratch) {
            const WordSpans spans{count, words, reinterpret_cast<uint32_t*>(scratch)};
            queue.launchDependent(countSetBitsKernel, {count, kNonZeroThreads}, op, spans);
            queue.launchDependent(listSetBitsKernel, {count, kNonZeroThreads}, op, spans);
          }};
}

}  // namespace hipsort::gpu
