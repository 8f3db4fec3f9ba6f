// Sorts ordinals in place on several threads: partition until there are enough pieces, then give
// each piece to one thread.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

// Each thread partitions a chunk. What then lies on the wrong side of the final boundary is
// swapped.
template <class T>
size_t partitionTogether(const Subarray<T>& span, T pivot, size_t threads) {
  std::array<size_t, kMaxThreadsPerRow> middles{};
  forEachChunk(span.count, threads, [&](Chunk chunk) {
    middles[chunk.number] =
        chunk.first + ordinalLoops<T>().partition(span.data + chunk.first, chunk.count, pivot);
  });
  const auto startOf = [&](size_t chunk) { return Chunk::of(span.count, threads, chunk).first; };
  size_t boundary = 0;
  for (size_t chunk = 0; chunk < threads; ++chunk) boundary += middles[chunk] - startOf(chunk);

  // Upper parts from the front meet lower parts from the back. Each thread takes a slice of each.
  parallelFor(threads, threads, [&](size_t slice, size_t /*worker*/) {
    size_t front = 0;
    size_t back = threads - 1;
    size_t from = middles[front];
    size_t to = middles[back];
    while (from < boundary && to > boundary) {
      const size_t count = std::min(std::min(startOf(front + 1), boundary) - from,
                                    to - std::max(startOf(back), boundary));
      const Chunk mine = Chunk::of(count, threads, slice);
      T* upper = span.data + from + mine.first;
      std::swap_ranges(upper, upper + mine.count, span.data + to - count + mine.first);
      from += count;
      to -= count;
      if (from == startOf(front + 1) && from < boundary) from = middles[++front];
      if (to == startOf(back) && to > boundary) to = middles[--back];
    }
  });
  return boundary;
}

// A large sample, since an uneven split here leaves threads idle.
template <class T>
T balancedPivot(const Subarray<T>& span) {
  std::array<T, 512> sample;
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = span.data[samplePosition(i, span.count)];
  const T median = ordinalLoops<T>().select({sample.data(), sample.size()}, sample.size() / 2);
  return std::clamp<T>(median, span.bounds.low, span.bounds.high - 1);
}

template <class T>
void sortInPieces(const Subarray<T>& whole, size_t threads) {
  // A few pieces for each thread even out ties, slow cores and busy neighbours.
  const size_t pieceSize = std::max(whole.count / (3 * threads), kSortedKeysPerThread);
  const auto workOf = [](const Subarray<T>& span) {
    return span.bounds.low < span.bounds.high ? span.count : 0;
  };
  std::array<Subarray<T>, 8 * kMaxThreadsPerRow> pieces = {whole};
  size_t count = 1;

  // The rounds are limited because only the one-thread sort is safe from bad pivots.
  for (int round = std::bit_width(threads) + 4; round > 0; --round) {
    size_t large = 0;
    size_t largeWork = 0;
    for (; large < std::min(count, pieces.size() - count) && workOf(pieces[large]) > pieceSize;
         ++large) {
      largeWork += pieces[large].count;
    }
    if (large == 0) break;
    parallelFor(large, threads, [&](size_t number, size_t /*worker*/) {
      const Subarray<T> span = pieces[number];
      const size_t share = std::max<size_t>((threads * span.count + largeWork / 2) / largeWork, 1);
      const T pivot = balancedPivot(span);
      const size_t lower = partitionTogether(
          span, pivot, threadsFor(span.count * sizeof(T), kStreamedBytesPerThread, share));
      pieces[number] = span.lowerSide(lower, pivot);
      pieces[count + number] = span.upperSide(lower, pivot);
    });
    count += large;
    std::ranges::sort(pieces.begin(), pieces.begin() + count, std::greater{}, workOf);
  }
  parallelFor(count, threads,
              [&](size_t number, size_t /*worker*/) { ordinalLoops<T>().sort(pieces[number]); });
}

template <class T>
void sortOrdinals(const Subarray<T>& span, size_t threads) {
  if (threads == 1 || span.count < 2 * kSortedKeysPerThread) return ordinalLoops<T>().sort(span);
  sortInPieces(span, threadsFor(span.count, kSortedKeysPerThread, threads));
}

}  // namespace hipsort::cpu
