// The stable argsort of one row: looks at the keys, and picks the cheapest way that fits them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "cpu/counting_argsort.h"
#include "cpu/packed_argsort.h"

namespace hipsort::cpu {

// The packed words need the most. The rest is the rounding of what counting takes.
constexpr size_t argsortRowScratch(size_t count) {
  return scratchFor<int64_t>(count) + 2 * kScratchAlignment;
}

template <class Key>
Extent<Ordinal<Key>> extentOfRow(Keys<Key> keys, size_t threads) {
  threads = threadsFor(keys.count * sizeof(Key), kStreamedBytesPerThread, threads);
  if (threads == 1) return keyLoops<Key>().extent(keys);
  std::array<Extent<Ordinal<Key>>, kMaxThreadsPerRow> parts;
  forEachChunk(keys.count, threads, [&](Chunk chunk) {
    parts[chunk.number] = keyLoops<Key>().extent(keys.slice(chunk.first, chunk.count));
  });
  return std::reduce(parts.begin(), parts.begin() + threads, parts[0], [](auto a, auto b) {
    return decltype(a){
        {std::min(a.bounds.low, b.bounds.low), std::max(a.bounds.high, b.bounds.high)},
        std::min(a.stepBits, b.stepBits)};
  });
}

// Reverses the row, except that each run of equal keys keeps its order.
template <class Key>
void argsortFalling(Keys<Key> keys, int32_t* indices) {
  size_t runStart = 0;
  const auto endRun = [&](size_t end) {
    for (int32_t* to = indices + keys.count - end; runStart < end; ++runStart) {
      *to++ = static_cast<int32_t>(runStart);
    }
  };
  Ordinal<Key> previous = 0;
  forEachOrdinal(keys, [&](size_t i, Ordinal<Key> ordinal) {
    if (std::exchange(previous, ordinal) != ordinal) endRun(i);
  });
  endRun(keys.count);
}

// The order has Zeros::Equal. The result is a permutation even if the keys change meanwhile.
template <class Key>
void argsortRow(Keys<Key> keys, int32_t* indices, Workspace workspace) {
  const Trend trend = trendOf(keys);
  if (trend == Trend::Falling) return argsortFalling(keys, indices);
  if (trend == Trend::Rising) {
    return streamChunks<int32_t>(keys.count, workspace.threads, [&](Chunk chunk) {
      std::iota(indices + chunk.first, indices + chunk.end(), static_cast<int32_t>(chunk.first));
    });
  }

  const auto extent = extentOfRow(keys, workspace.threads);
  if (extent.steps() < std::min(keys.count / 2, kMaxSlots))
    return argsortNarrow(keys, extent, indices, workspace);
  if (argsortFewValues(keys, indices, workspace)) return;

  // Short words sort twice as fast. In a short row, few keys tie on the bits that fit in one.
  constexpr size_t kShortRow = 512;
  if (keys.count <= kShortRow ||
      std::bit_width(extent.steps()) + std::bit_width(keys.count - 1) <= 32) {
    PackedArgsort<Key, int32_t>(keys, extent).run(indices, workspace);
  } else {
    PackedArgsort<Key, int64_t>(keys, extent).run(indices, workspace);
  }
}

}  // namespace hipsort::cpu
