// A subgroup makes 32 words. Each lane tests one element of every word, so that loads are
// contiguous, and then the lanes transpose their bits.
#include "gpu/block/block_scan.h"
#include "gpu/runtime/task.h"
#include "ops/compare.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kCompareThreads = 256;
static_assert(kMaskBits == kSubgroupLanes);

// Bit j of lane i becomes bit i of lane j.
HIPSORT_DEVICE uint32_t transposeBits(uint32_t bits, unsigned lane) {
  uint32_t low = 0x0000FFFF;
#pragma unroll
  for (unsigned step = 16; step > 0; step /= 2) {
    const uint32_t other = shuffleXor(bits, step);
    bits = (lane & step) == 0 ? (bits & low) | (other & low) << step
                              : (bits & ~low) | (other & ~low) >> step;
    low ^= low << step / 2;
  }
  return bits;
}

template <class Key>
__global__ void __launch_bounds__(kCompareThreads)
    compareKernel(Launch launch, Compare op, Comparer<Key> holds) {
  constexpr unsigned kInFlight = 8;
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const size_t word = launch.block() * kCompareThreads + threadIdx.x;
  if (word - lane >= op.words()) return;
  const auto wordsPerRow = static_cast<uint32_t>(op.wordsPerRow());
  const auto inLastWord = static_cast<uint32_t>((op.input.width - 1) % kMaskBits + 1);
  const size_t row = (word - lane) / wordsPerRow;
  auto column = static_cast<uint32_t>(word - lane - row * wordsPerRow);
  const size_t first = row * op.input.width + size_t{column} * kMaskBits;
  const auto last = static_cast<uint32_t>(
      lesser(op.input.count * op.input.width - first, kMaskBits * kMaskBits) - 1);
  const Key* own = static_cast<const Key*>(op.input.data) + first;
  const bool withPrevious = op.with == Compare::With::Previous;
  const Key* others =
      op.with == Compare::With::Others ? static_cast<const Key*>(op.others) + first : own;

  uint32_t at = lane;
  uint32_t bits = 0;
  uint32_t count = 0;
#pragma unroll 2
  for (unsigned done = 0; done < kMaskBits; done += kInFlight) {
    Key left[kInFlight];
    Key right[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      // What lies behind a row's end is tested too, and dropped by store().
      const auto element = static_cast<int32_t>(lesser(at, last));
      left[i] = own[element];
      right[i] = static_cast<Key>(op.valueBits);
      if (op.with != Compare::With::Value) {
        right[i] = others[element - (withPrevious && (first != 0 || element != 0) ? 1 : 0)];
      }
      const bool endsRow = ++column == wordsPerRow;
      const uint32_t inWord = endsRow ? inLastWord : kSubgroupLanes;
      if (endsRow) column = 0;
      if (done + i == lane) count = inWord;
      at += inWord;
    }
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      bits |= static_cast<uint32_t>(holds(left[i], right[i])) << (done + i);
    }
  }
  bits = transposeBits(bits, lane);
  if (word < op.words()) op.store(word, bits, count);
}

}  // namespace

Task prepare(const Compare& op, const Target& /*target*/) {
  const Grid grid{ceilDiv<size_t>(op.words(), kCompareThreads), kCompareThreads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
              queue.launch(compareKernel<Key>, grid, op, Comparer<Key>(op));
            });
          }};
}

}  // namespace hipsort::gpu
