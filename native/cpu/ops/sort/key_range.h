// The range and spacing of a row's keys, found on several threads.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

template <class Key>
KeyRange<Ordinal<Key>> extentOfRow(Keys<Key> keys, size_t threads) {
  threads = threadsFor(keys.count * sizeof(Key), kStreamedBytesPerThread, threads);
  if (threads == 1) return keyLoops<Key>().extent(keys);
  std::array<KeyRange<Ordinal<Key>>, kMaxThreadsPerRow> parts;
  forEachChunk(keys.count, threads, [&](Chunk chunk) {
    parts[chunk.number] = keyLoops<Key>().extent(keys.slice(chunk.first, chunk.count));
  });
  return std::reduce(parts.begin(), parts.begin() + threads, parts[0], [](auto a, auto b) {
    return decltype(a){
        {std::min(a.bounds.low, b.bounds.low), std::max(a.bounds.high, b.bounds.high)},
        std::min(a.stepBits, b.stepBits)};
  });
}

}  // namespace hipsort::cpu
