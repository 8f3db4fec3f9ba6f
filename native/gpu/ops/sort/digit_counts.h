// The histograms of a radix pass. For each tile and each value of a digit, they give how many keys
// in the row's earlier tiles have that value.
#pragma once

#include "gpu/ops/sort/tile_spans.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

inline constexpr unsigned kDigitBits = 8;
inline constexpr unsigned kDigits = 1 << kDigitBits;

struct DigitCounts {
  TileSpans spans;
  uint32_t* ofTiles;  // [row][tile][digit]: in the earlier tiles of its span.
  // [row][span, and one more][digit]: in the span, and after a scan in all earlier ones.
  uint32_t* ofSpans;

  static size_t words(const TileSpans& spans) {
    return size_t{spans.rows} * (spans.tilesPerRow() + spans.perRow + 1) * kDigits;
  }

  static DigitCounts in(uint32_t* words, const TileSpans& spans) {
    return {spans, words, words + size_t{spans.rows} * spans.tilesPerRow() * kDigits};
  }

  HIPSORT_DEVICE uint32_t* ofTile(uint32_t row, uint32_t tile) const {
    return ofTiles + (size_t{row} * spans.tilesPerRow() + tile) * kDigits;
  }
  HIPSORT_DEVICE uint32_t* ofSpan(uint32_t row, uint32_t span) const {
    return ofSpans + (size_t{row} * (spans.perRow + 1) + span) * kDigits;
  }
};

// Counts one span's tiles in turn. The whole block calls each member.
class DigitCounter {
 public:
  // Tiles alternate between two histograms, so that each tile needs only one barrier.
  using Shared = uint32_t[2][kDigits];

  HIPSORT_DEVICE DigitCounter(Shared& shared, const DigitCounts& counts, const TileSpan& span)
      : shared_(shared), counts_(counts), span_(span), tile_(span.firstTile) {
    static_assert(kSpanThreads == 2 * kDigits);
    shared[threadIdx.x / kDigits][threadIdx.x % kDigits] = 0;
    __syncthreads();
  }

  template <class DigitAt>
  HIPSORT_DEVICE void add(const TileShare& share, const DigitAt& digitAt) {
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      if (share.has(i)) atomicAdd(&shared_[tile_ % 2][digitAt(i) % kDigits], 1U);
    }
  }

  HIPSORT_DEVICE void endTile() {
    __syncthreads();
    if (threadIdx.x < kDigits) {
      uint32_t& counter = shared_[tile_ % 2][threadIdx.x];
      counts_.ofTile(span_.row, tile_)[threadIdx.x] = total_;
      total_ += counter;
      counter = 0;
      counts_.ofSpan(span_.row, span_.number)[threadIdx.x] = total_;
    }
    ++tile_;
  }

 private:
  Shared& shared_;
  const DigitCounts& counts_;
  const TileSpan& span_;
  uint32_t tile_;
  uint32_t total_ = 0;
};

// Counts the digits of the block's span of an array. digitsOf(held) turns a thread's elements into
// values whose lowest byte is the digit.
template <unsigned kStride = 1, class T, class DigitsOf>
HIPSORT_DEVICE void countDigits(const DigitCounts& counts, const TileSpan& span, const T* array,
                                const DigitsOf& digitsOf) {
  __shared__ DigitCounter::Shared shared;
  Word<T> held[kSpanPer];
  TileShare(span.first, span.end).read<kStride>(held, array);
  DigitCounter counter(shared, counts, span);
  for (size_t first = span.first; first < span.end;) {
    digitsOf(held);
    counter.add(TileShare(first, span.end), [&](unsigned i) { return held[i]; });
    first += kSpanTile;
    if (first < span.end) TileShare(first, span.end).read<kStride>(held, array);
    counter.endTile();
  }
}

}  // namespace hipsort::gpu
