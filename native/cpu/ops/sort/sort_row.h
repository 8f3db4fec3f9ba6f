// Sorts one row. Wide keys are sorted where the result goes, with no scratch.
#pragma once

#include <algorithm>

#include "cpu/ops/sort/counting_sort.h"
#include "cpu/ops/sort/parallel_sort.h"
#include "cpu/ops/sort/run_merge.h"

namespace hipsort::cpu {

template <class Key>
size_t sortRowScratch(size_t count, size_t threads) {
  if constexpr (sizeof(Key) > 2) {
    return 0;
  } else {
    return count < CountingSort<Key>::kMinCount ? scratchFor<int32_t>(count)
                                                : CountingSort<Key>::scratchBytes(count, threads);
  }
}

template <class Key, class T>
void encodeSorted(Keys<Key> keys, T* ordinals, size_t threads) {
  const auto encode = [&](size_t first, size_t count, T* to) {
    keyLoops<Key>().encode(keys.slice(first, count), to);
  };
  constexpr size_t kWorthALook = 64;  // Fewer keys are sorted as quickly.
  const Trend trend = keys.count < kWorthALook ? Trend::Mixed : trendOf(keys);
  if (trend == Trend::Mixed && static_cast<const void*>(keys.data) != ordinals) {
    if (const RunMerge merge(keys); merge.applies()) return merge.run(ordinals, threads, encode);
  }
  streamChunks<T>(keys.count, threads,
                  [&](Chunk chunk) { encode(chunk.first, chunk.count, ordinals + chunk.first); });
  if (trend == Trend::Falling) std::reverse(ordinals, ordinals + keys.count);
  if (trend == Trend::Mixed) sortOrdinals<T>({ordinals, keys.count}, threads);
}

// The order has Zeros::Signed. `sorted` may be the keys themselves.
template <class Key>
void sortRow(Keys<Key> keys, Key* sorted, Workspace workspace) {
  using T = Ordinal<Key>;
  T* ordinals = nullptr;
  if constexpr (sizeof(Key) > 2) {
    ordinals = reinterpret_cast<T*>(sorted);
  } else {
    if (keys.count >= CountingSort<Key>::kMinCount)
      return CountingSort<Key>::run(keys, sorted, workspace);
    ordinals = workspace.take<T>(keys.count);
  }

  encodeSorted(keys, ordinals, workspace.threads);

  const bool ordinalsAreKeys =
      sizeof(Key) > 2 && keys.order.floatMask == 0 && keys.order.flip == KeyOrder<Key>::kSign;
  if (ordinalsAreKeys) return;
  streamChunks<T>(keys.count, workspace.threads, [&](Chunk chunk) {
    keyLoops<Key>().decode(ordinals + chunk.first, chunk.count, keys.order, sorted + chunk.first);
  });
}

}  // namespace hipsort::cpu
