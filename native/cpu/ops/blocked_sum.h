// A segment is summed in blocks of one size, counted from its start. So the order of the additions,
// and with it each bit of a float sum, is the same for any number of threads.
#pragma once

#include "cpu/ops/masked.h"
#include "cpu/ops/segments.h"

namespace hipsort::cpu {

inline constexpr size_t kBlockElements = size_t{1} << 13;

constexpr size_t blocksIn(size_t count) { return ceilDiv(count, kBlockElements); }

constexpr Chunk blockOf(Chunk segment, size_t number) {
  const size_t skipped = number * kBlockElements;
  return {number, segment.first + skipped, std::min(kBlockElements, segment.count - skipped)};
}

inline SegmentSchedule streamSchedule(const Segments& segments) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return SegmentSchedule::of(segments, kStreamedBytesPerThread / sizeof(float));
}

inline void forEachBlock(Chunk segment, size_t threads, FunctionRef<void(Chunk)> body) {
  forEachChunk(blocksIn(segment.count), threads, [&](Chunk blocks) {
    for (size_t number = blocks.first; number < blocks.end(); ++number) {
      body(blockOf(segment, number));
    }
  });
}

template <class Terms>
typename Terms::Sum sumOf(const Addends<Terms>& addends, Chunk block) {
  typename Terms::Sum sum;
  sumLoops<Terms>().sumRows(addends, {block.first, block.count}, &sum);
  return sum;
}

// Writes sumAt(i) for each i below `count`, in a loop that can be vectorised.
template <class SumAt, class LengthAt>
[[gnu::always_inline]] inline void writeSums(const SumWriter writer, size_t first, size_t count,
                                             const SumAt& sumAt, const LengthAt& lengthAt) {
  if (writer.isMean) {
    for (size_t i = 0; i < count; ++i) writer.write(first + i, sumAt(i), lengthAt(i));
  } else if constexpr (std::is_same_v<decltype(sumAt(0)), WideSum>) {
    uint64_t overflows = 0;
    for (size_t i = 0; i < count; ++i) {
      const WideSum sum = sumAt(i);
      overflows += writer.overflows(sum) ? 1 : 0;
      writer.write(first + i, sum.wrapped, 0);
    }
    if (overflows > 0) reportError(writer.overflow, errorWordOf(0));
  } else {
    for (size_t i = 0; i < count; ++i) writer.write(first + i, sumAt(i), 0);
  }
}

}  // namespace hipsort::cpu
