// The stable argsort of one row: looks at the keys, and picks the cheapest way that fits them.
#pragma once

#include <algorithm>
#include <numeric>

#include "cpu/ops/sort/bucket_argsort.h"
#include "cpu/ops/sort/counting_argsort.h"
#include "cpu/ops/sort/key_range.h"
#include "cpu/ops/sort/packed_argsort.h"

namespace hipsort::cpu {

// By default, enough for keys of any width.
constexpr size_t argsortRowScratch(size_t count, size_t keyBytes = 8) {
  return keyBytes == 8 && count >= BucketArgsort::kMinCount ? BucketArgsort::scratchBytes(count)
                                                            : packedArgsortScratch(count);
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

// Whether counting is quicker than sorting. Each thread that counts needs a table of its own.
template <class T>
bool isNarrow(size_t count, KeyRange<T> extent, size_t threads, bool wantsHeads) {
  const bool sortsQuickly = !wantsHeads && packedBits(count, extent) <= 32;
  const size_t forThreads = std::max(kSortedKeysPerThread, 2 * count / threads);
  return extent.steps() < std::min({sortsQuickly ? count / 2 : count, forThreads, kMostSlots});
}

template <class Key>
void argsortMonotone(Keys<Key> keys, Trend trend, int32_t* indices, size_t threads) {
  if (trend == Trend::Falling) return argsortFalling(keys, indices);
  streamChunks<int32_t>(keys.count, threads, [&](Chunk chunk) {
    std::iota(indices + chunk.first, indices + chunk.end(), static_cast<int32_t>(chunk.first));
  });
}

// The order has Zeros::Equal. The result is a permutation even if the keys change meanwhile.
// It is true if the keys were counted, and only then are `heads` written, as in CountedOrder.
template <class Key>
bool argsortRow(Keys<Key> keys, int32_t* indices, Workspace workspace, uint32_t* heads = nullptr) {
  if (const Trend trend = trendOf(keys); trend != Trend::Mixed) {
    argsortMonotone(keys, trend, indices, workspace.threads);
    return false;
  }
  const auto extent = extentOfRow(keys, workspace.threads);
  if (isNarrow(keys.count, extent, workspace.threads, heads != nullptr)) {
    argsortNarrow(keys, extent, {indices, heads}, workspace);
    return true;
  }
  if (argsortIfTied(keys, {indices, heads}, workspace)) return true;
  if constexpr (sizeof(Key) == 8) {
    if (packedBits(keys.count, extent) > 64 && BucketArgsort::run(keys, indices, workspace))
      return false;
  }
  argsortPacked(keys, extent, indices, workspace);
  return false;
}

}  // namespace hipsort::cpu
