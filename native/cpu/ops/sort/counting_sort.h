// Sorts 8- and 16-bit keys by counting each value.
#pragma once

#include <algorithm>
#include <numeric>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

template <class Key>
class CountingSort {
 public:
  static constexpr size_t kValues = size_t{1} << 8 * sizeof(Key);
  // For fewer keys, walking the table costs more than sorting them.
  static constexpr size_t kMinCount = std::max<size_t>(kValues, 512);

  static size_t scratchBytes(size_t count, size_t threads) {
    return scratchFor<uint32_t>(chunksFor(count, threads) * kTableSize);
  }

  static void run(Keys<Key> keys, Key* sorted, Workspace workspace) {
    const size_t chunks = chunksFor(keys.count, workspace.threads);
    auto* counts = workspace.take<uint32_t>(chunks * kTableSize);
    forEachChunk(keys.count, chunks, [&](Chunk chunk) {
      histogram(keys.slice(chunk.first, chunk.count), counts + chunk.number * kTableSize);
    });
    for (size_t table = 1; table < chunks * kCopies; ++table) {
      std::transform(counts, counts + kValues, counts + table * kValues, counts, std::plus{});
    }
    std::inclusive_scan(counts, counts + kValues, counts);
    streamChunks<Key>(keys.count, workspace.threads,
                      [&](Chunk chunk) { fill(counts, keys.order, chunk, sorted); });
  }

 private:
  // Neighbours go to different copies of a small table, so that ties don't wait for each other.
  static constexpr size_t kCopies = sizeof(Key) == 1 ? 4 : 1;
  static constexpr size_t kTableSize = kCopies * kValues;

  // No thread's table is larger than its keys.
  static size_t chunksFor(size_t count, size_t threads) {
    return threadsFor(count, 2 * kSortedKeysPerThread, threads);
  }

  static void histogram(Keys<Key> keys, uint32_t* counts) {
    std::fill_n(counts, kTableSize, 0);
    forEachOrdinal(keys, [&](size_t i, int32_t ordinal) {
      ++counts[i % kCopies * kValues + kValues / 2 + ordinal];
    });
  }

  // `ends` has the position after the last key of each value.
  static void fill(const uint32_t* ends, const KeyOrder<Key>& order, Chunk chunk, Key* sorted) {
    size_t value = std::upper_bound(ends, ends + kValues, chunk.first) - ends;
    for (size_t next = chunk.first; next < chunk.end(); ++value) {
      if (ends[value] == next) continue;
      const size_t end = std::min<size_t>(ends[value], chunk.end());
      std::fill(sorted + next, sorted + end, order.decode(static_cast<Key>(value)));
      next = end;
    }
  }
};

}  // namespace hipsort::cpu
