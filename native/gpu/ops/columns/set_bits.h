// Lists a mask's set bits in two kernels. In the first, each block counts those in its span of
// words. In the second, it writes their positions after those of the earlier spans. They pass
// through shared memory, so that the stores coalesce.
#pragma once

#include <algorithm>

#include "gpu/block/block_scan.h"
#include "gpu/block/list_padding.h"
#include "gpu/runtime/task.h"
#include "ops/nonzero.h"

namespace hipsort::gpu {

struct SetBits {
  static constexpr unsigned kThreads = 256;  // Each takes one word of a tile.
  static constexpr unsigned kBlocksPerUnit = 8;

  NonZero op;
  uint32_t spans;
  uint32_t spanWords;
  uint32_t* ofSpans = nullptr;  // The number of set bits in each span.

  static SetBits of(const NonZero& op, const Hardware& hardware) {
    // A short mask may still have many slots to fill.
    const size_t work = std::max({op.words, op.slots / kMaskBits, size_t{1}});
    const size_t most = size_t{hardware.computeUnits} * kBlocksPerUnit;
    const size_t words = roundUp<size_t>(ceilDiv(work, most), kSubgroupLanes);
    return {op, static_cast<uint32_t>(ceilDiv(work, words)), static_cast<uint32_t>(words)};
  }

  Grid grid() const { return {spans, kThreads}; }

  HIPSORT_DEVICE Range<size_t> wordsOf(Launch launch) const {
    return {launch.block() * spanWords, lesser((launch.block() + 1) * spanWords, op.words)};
  }

  // The first kernel. It also gives the position of the last set bit that the thread saw, or zero.
  HIPSORT_DEVICE uint32_t count(Launch launch, BlockScan& blockScan) const {
    const Range<size_t> words = wordsOf(launch);
    uint32_t own = 0;
    uint32_t last = 0;
#pragma unroll 4
    for (size_t word = words.least + threadIdx.x; word < words.most; word += kThreads) {
      const uint32_t bits = op.mask[word];
      own += __popc(bits);
      if (bits != 0) last = static_cast<uint32_t>(word * kMaskBits) + bitWidth(bits) - 1;
    }
    const uint32_t total = blockScan.scan(own).total;
    if (threadIdx.x == 0) ofSpans[launch.block()] = total;
    return last;
  }

  // The second kernel, which gives the number of set bits. For each tile that has some to list, the
  // whole block calls visit(firstSlot, count, positionAt).
  template <class Visit>
  HIPSORT_DEVICE uint32_t list(Launch launch, BlockScan& blockScan, const Visit& visit) const {
    __shared__ uint16_t padded[kThreads * (kMaskBits + 1)];
    // The gaps keep the lanes on different banks where most bits are set.
    const auto staged = [&](uint32_t i) -> uint16_t& { return padded[i + i / 64 * 2]; };
    // The high word counts the set bits of the earlier spans, and the low word those of all spans.
    uint64_t sums = 0;
    for (uint32_t span = threadIdx.x; span < spans; span += kThreads) {
      const uint64_t setBits = ofSpans[span];
      sums += span < launch.block() ? setBits << 32 | setBits : setBits;
    }
    sums = blockScan.sum(sums);
    const auto total = static_cast<uint32_t>(sums);
    size_t slot = sums >> 32;

    const Range<size_t> words = wordsOf(launch);
    for (size_t first = words.least; first < words.most; first += kThreads) {
      const size_t word = first + threadIdx.x;
      uint32_t bits = word < words.most ? op.mask[word] : 0;
      // Its barrier also lets every thread finish with the last tile.
      const Prefix<uint32_t> prefix = blockScan.scan<uint32_t>(__popc(bits));
      if (op.setBefore != nullptr && word < words.most) {
        op.setBefore[word] = static_cast<uint32_t>(slot) + prefix.before;
      }
      if (slot < op.slots && prefix.total > 0) {
        for (uint32_t at = prefix.before + __popc(bits); bits != 0;) {
          const unsigned bit = bitWidth(bits) - 1;
          staged(--at) = static_cast<uint16_t>(threadIdx.x * kMaskBits + bit);
          bits ^= 1U << bit;
        }
        __syncthreads();
        const auto count = static_cast<uint32_t>(lesser<size_t>(prefix.total, op.slots - slot));
        const auto positionAt = [&](uint32_t i) {
          return static_cast<int32_t>(first * kMaskBits + staged(i));
        };
        for (uint32_t i = threadIdx.x; op.indices != nullptr && i < count; i += kThreads) {
          op.indices[slot + i] = positionAt(i);
        }
        visit(slot, count, positionAt);
      }
      slot += prefix.total;
    }

    ListPadder().endPositions(op, total);
    return total;
  }
};

}  // namespace hipsort::gpu
