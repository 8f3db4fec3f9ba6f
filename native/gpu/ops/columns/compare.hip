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

// The elements of a subgroup's words, counted from its first.
struct WordRun {
  uint32_t wordsPerRow;
  uint32_t inLastWord;  // Of a row.
  uint32_t column;      // Of the first word.
  int32_t last;
  bool isWhole;  // Every word is full, and no test reaches outside the array.

  // Bit j is the test of this lane's element of word j. What lies past a row's end is tested too.
  template <class Test>
  HIPSORT_DEVICE uint32_t testEach(unsigned lane, const Test& test) const {
    uint32_t bits = 0;
    if (isWhole) {
#pragma unroll
      for (unsigned word = 0; word < kMaskBits; ++word) {
        if (test(size_t{lane} + word * kMaskBits, false)) bits |= 1U << word;
      }
      return bits;
    }
    auto at = static_cast<int32_t>(lane);
#pragma unroll 8
    for (unsigned word = 0, own = column; word < kMaskBits; ++word) {
      if (test(lesser(at, last), true)) bits |= 1U << word;
      own = own + 1 == wordsPerRow ? 0 : own + 1;
      at += static_cast<int32_t>(own == 0 ? inLastWord : kMaskBits);
    }
    return bits;
  }
};

template <class Key>
__global__ void __launch_bounds__(kCompareThreads)
    compareKernel(Launch launch, Compare op, Comparer<Key> test) {
  constexpr size_t kRunElements = kMaskBits * kMaskBits;
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const size_t word = launch.block() * kCompareThreads + threadIdx.x;
  if (word - lane >= op.words()) return;
  WordRun run;
  run.wordsPerRow = static_cast<uint32_t>(op.wordsPerRow());
  run.inLastWord = static_cast<uint32_t>((op.input.width - 1) % kMaskBits + 1);
  const size_t row = (word - lane) / run.wordsPerRow;
  run.column = static_cast<uint32_t>(word - lane - row * run.wordsPerRow);
  const size_t first = row * op.input.width + size_t{run.column} * kMaskBits;
  const size_t rest = op.input.count * op.input.width - first;
  run.last = static_cast<int32_t>(lesser(rest, kRunElements)) - 1;
  run.isWhole = first > 0 && rest >= kRunElements &&
                (run.inLastWord == kMaskBits || run.column + kMaskBits < run.wordsPerRow);

  const Key* input = static_cast<const Key*>(op.input.data) + first;
  uint32_t bits = 0;
  if (op.with == Compare::With::Range) {
    bits = run.testEach(lane, [&](size_t i, bool /*atEdge*/) { return test.inRange(input[i]); });
  } else if (op.with == Compare::With::Others) {
    const Key* others = static_cast<const Key*>(op.others) + first;
    bits = run.testEach(
        lane, [&](size_t i, bool /*atEdge*/) { return test.related(input[i], others[i]); });
  } else {
    bits = run.testEach(lane, [&](size_t i, bool atEdge) {
      return test.differ(input[i], *(input + i - (atEdge && first + i == 0 ? 0 : 1)));
    });
  }
  bits = transposeBits(bits, lane);
  const bool endsRow = (run.column + lane + 1) % run.wordsPerRow == 0;
  if (word < op.words()) op.store(word, bits, endsRow ? run.inLastWord : kMaskBits);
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
