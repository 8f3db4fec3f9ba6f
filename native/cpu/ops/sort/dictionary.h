// A small hash table that counts how often each ordinal occurs.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

using Slot = uint16_t;

template <class T>
struct Dictionary {
  static constexpr int kHashBits = 14;
  static constexpr size_t kMaxValues = (size_t{1} << kHashBits) / 4;
  static constexpr size_t kMaxProbes = 24;
  // Where a search ends after too many collisions, so that no input can make it slow.
  static constexpr size_t kOverflow = (size_t{1} << kHashBits) + kMaxProbes;

  std::array<T, kOverflow + 1> values;
  std::array<uint32_t, kOverflow + 1> counts;  // Zero for a free slot.

  // The slot that holds the value, else one that is free, else kOverflow.
  size_t find(T value) const {
    const auto bits = static_cast<uint64_t>(value);
    const size_t home = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15U >> (64 - kHashBits);
    for (size_t slot = home; slot < home + kMaxProbes; ++slot) {
      if (counts[slot] == 0 || values[slot] == value) [[likely]]
        return slot;
    }
    return kOverflow;
  }

  // Counts the keys and notes the slot of each. Stops early, with false, if they don't fit.
  template <class Key>
  bool histogram(Keys<Key> keys, Slot* slots) {
    constexpr size_t kBatch = 1024;
    counts.fill(0);
    size_t distinct = 0;
    for (size_t first = 0; first < keys.count; first += kBatch) {
      forEachOrdinal(keys.slice(first, std::min(kBatch, keys.count - first)),
                     [&](size_t i, T value) {
                       const size_t slot = find(value);
                       if (counts[slot]++ == 0) [[unlikely]] {
                         values[slot] = value;
                         ++distinct;
                       }
                       slots[first + i] = static_cast<Slot>(slot);
                     });
      if (distinct > kMaxValues || counts[kOverflow] != 0) return false;
    }
    return true;
  }
};

}  // namespace hipsort::cpu
