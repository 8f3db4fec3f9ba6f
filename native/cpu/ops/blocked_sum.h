// A segment is summed in blocks of one size, counted from its start. So the order of the additions,
// and with it each bit of a float sum, is the same for any number of threads.
#pragma once

#include <array>

#include "cpu/ops/masked.h"
#include "cpu/ops/segments.h"
#include "ops/sums.h"

namespace hipsort::cpu {

inline constexpr size_t kBlockElements = size_t{1} << 13;

constexpr size_t blocksIn(size_t count) { return ceilDiv(count, kBlockElements); }

constexpr Chunk blockOf(Chunk segment, size_t number) {
  const size_t skipped = number * kBlockElements;
  return {number, segment.first + skipped, std::min(kBlockElements, segment.count - skipped)};
}

inline SegmentSchedule streamSchedule(const Segments& segments) {
  return SegmentSchedule::of(segments, kStreamedBytesPerThread / sizeof(float));
}

inline void forEachBlock(Chunk segment, size_t threads, FunctionRef<void(Chunk)> body) {
  forEachChunk(blocksIn(segment.count), threads, [&](Chunk blocks) {
    for (size_t number = blocks.first; number < blocks.end(); ++number) {
      body(blockOf(segment, number));
    }
  });
}

// Independent lanes let the compiler use vectors without reordering any addition.
template <class Terms>
typename Terms::Sum sumOf(Terms terms, MaskedKeys<typename Terms::Bits> input, Chunk block) {
  using Sum = typename Terms::Sum;
  constexpr size_t kLanes = 16;
  // Without its padding, a float sum has the same bits as that of the fitted array.
  const size_t end = input.validEnd(block.first, block.end());
  size_t first = block.first;
  Sum sum{};
  if (std::is_floating_point_v<Sum> && end - first >= kLanes) {
    std::array<Sum, kLanes> lanes{};
    const size_t count = (end - first) / kLanes * kLanes;
    input.forEachPiece(first, first + count, [&](auto piece) {
      for (size_t i = 0; i < piece.size(); i += kLanes) {
        for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += terms(piece[i + lane]);
      }
    });
    for (size_t lane = 0; lane < kLanes / 2; ++lane) sum += lanes[lane] + lanes[lane + kLanes / 2];
    first += count;
  }
  input.forEachPiece(first, end, [&](auto piece) {
    for (const auto bits : piece) sum += terms(bits);
  });
  return sum;
}

}  // namespace hipsort::cpu
