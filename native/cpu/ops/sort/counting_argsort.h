// Argsort by counting, for keys with a narrow range or few distinct values.
//
// Each key's slot is noted as it is counted, and the keys aren't read again. The counts therefore
// hold even if another thread changes the keys.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "cpu/ops/sort/dictionary.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

inline constexpr size_t kMaxSlots = size_t{1} << 16;

// `starts` has the place of each slot's next index.
inline void scatterIndices(const Slot* slots, Chunk chunk, uint32_t* starts, int32_t* indices) {
#pragma GCC unroll 4
  for (size_t i = chunk.first; i < chunk.end(); ++i) {
    indices[starts[slots[i]]++] = static_cast<int32_t>(i);
  }
}

// Each step of the extent has a slot. They number at most kMaxSlots, and at most the keys.
// Takes 6 bytes of scratch a key.
template <class Key>
void argsortNarrow(Keys<Key> keys, KeyRange<Ordinal<Key>> extent, int32_t* indices,
                   Workspace workspace) {
  const size_t lastSlot = extent.steps();
  const size_t tableSize = roundUp(lastSlot + 1, kScratchAlignment / sizeof(uint32_t));
  const size_t chunks = threadsFor(keys.count, kSortedKeysPerThread, workspace.threads);
  auto* slots = workspace.take<Slot>(keys.count);
  auto* tables = workspace.take<uint32_t>(chunks * tableSize);

  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    uint32_t* counts = tables + chunk.number * tableSize;
    std::fill_n(counts, tableSize, 0);
    forEachOrdinal(keys.slice(chunk.first, chunk.count),
                   [=, noted = slots + chunk.first](size_t i, Ordinal<Key> ordinal) {
                     const size_t slot = std::min<size_t>(
                         distance(extent.bounds.low, ordinal) >> extent.stepBits, lastSlot);
                     noted[i] = static_cast<Slot>(slot);
                     ++counts[slot];
                   });
  });
  uint32_t start = 0;
  for (size_t slot = 0; slot <= lastSlot; ++slot) {
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
      start += std::exchange(tables[chunk * tableSize + slot], start);
    }
  }
  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    scatterIndices(slots, chunk, tables + chunk.number * tableSize, indices);
  });
}

// False, with nothing written, if the keys have too many values. Takes 6 bytes of scratch a key,
// for kSortedKeysPerThread keys at least.
template <class Key>
bool argsortFewValues(Keys<Key> keys, int32_t* indices, Workspace workspace) {
  using T = Ordinal<Key>;
  const size_t chunks = threadsFor(keys.count, kSortedKeysPerThread, workspace.threads);
  auto* slots = workspace.take<Slot>(keys.count);
  auto* dictionaries = workspace.take<Dictionary<T>>(chunks);
  T* values = workspace.take<T>(chunks * Dictionary<T>::kMaxValues);

  std::atomic<bool> few = true;
  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    if (!dictionaries[chunk.number].histogram(keys.slice(chunk.first, chunk.count),
                                              slots + chunk.first))
      few = false;
  });
  if (!few) return false;

  size_t valueCount = 0;
  for (const Dictionary<T>& dictionary : std::span(dictionaries, chunks)) {
    for (size_t slot = 0; slot < dictionary.counts.size(); ++slot) {
      if (dictionary.counts[slot] != 0) values[valueCount++] = dictionary.values[slot];
    }
  }
  ordinalLoops<T>().sort({values, valueCount});

  // Counts turn into starts. Those are kept one too high until the end, since zero means free.
  uint32_t start = 1;
  for (const T value : std::span(values, std::unique(values, values + valueCount))) {
    for (Dictionary<T>& dictionary : std::span(dictionaries, chunks)) {
      uint32_t& count = dictionary.counts[dictionary.find(value)];
      if (count != 0) start += std::exchange(count, start);
    }
  }
  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    auto& starts = dictionaries[chunk.number].counts;
    for (uint32_t& entry : starts) --entry;
    scatterIndices(slots, chunk, starts.data(), indices);
  });
  return true;
}

}  // namespace hipsort::cpu
