// Finds the runs of ties in a long row of very few distinct values, by comparing the keys with each
// value. It reads the row once, and writes only where the runs start.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {

template <class Key>
class Tally {
 public:
  // Writes `heads` and `sorted` as FindRuns does. False, with nothing written, if a sort is
  // quicker.
  static bool findRuns(Keys<Key> keys, uint32_t* heads, Key* sorted, size_t threads) {
    if (keys.count < kFewestKeys || trendOf(keys) != Trend::Mixed) return false;
    const size_t chunks =
        threadsFor(keys.count, 2 * kSortedKeysPerThread, std::min(threads, kMaxThreadsPerRow));
    std::array<Entry, kMaxThreadsPerRow * kMostValues> room;
    std::atomic<size_t> used = 0;
    std::atomic<bool> few = true;
    forEachChunk(keys.count, chunks, [&](Chunk chunk) {
      Tally own;
      if (!own.add({keys.data + chunk.first, chunk.count})) few = false;
      std::copy_n(own.entries_.begin(), own.size_, room.begin() + used.fetch_add(own.size_));
    });
    if (!few) return false;

    const auto entries = std::span(room).first(used);
    const auto rankOf = [&](const Entry& entry) { return keys.order.encode(entry.bits); };
    std::ranges::sort(entries, {}, rankOf);
    std::fill_n(heads, maskWords(keys.count), 0);
    for (size_t i = 0, start = 0; start < keys.count; start += entries[i++].count) {
      if (i > 0 && rankOf(entries[i]) == rankOf(entries[i - 1])) continue;
      heads[start / kMaskBits] |= 1U << start % kMaskBits;
      sorted[start] = entries[i].bits;
    }
    return true;
  }

 private:
  static constexpr size_t kFewestKeys = size_t{1} << 15;
  static constexpr size_t kMostValues = 28;
  static constexpr size_t kBlock = 1024;

  struct Entry {
    Key bits;
    size_t count;
  };

  // Counts the values from number `first` on, and gives their total. Several share each load.
  size_t countIn(std::span<const Key> block, size_t first) {
    constexpr size_t kAtOnce = 4;
    size_t total = 0;
    for (; first < size_; first += kAtOnce) {
      std::array<Key, kAtOnce> values;
      for (size_t i = 0; i < kAtOnce; ++i)
        values[i] = entries_[std::min(first + i, size_ - 1)].bits;
      std::array<Key, kAtOnce> counts{};
      for (const Key bits : block) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kAtOnce; ++i) counts[i] += bits == values[i] ? 1 : 0;
      }
      for (size_t i = 0; i < std::min(kAtOnce, size_ - first); ++i) {
        entries_[first + i].count += counts[i];
        total += counts[i];
      }
    }
    return total;
  }

  // False if the values are too many, or if another thread has changed the keys.
  bool add(std::span<const Key> keys) {
    return vectorized([&] {
      for (size_t first = 0; first < keys.size(); first += kBlock) {
        const auto block = keys.subspan(first, std::min(kBlock, keys.size() - first));
        size_t counted = countIn(block, 0);
        for (size_t i = 0; i < block.size() && counted < block.size(); ++i) {
          const Key bits = block[i];
          const auto known = std::span(entries_).first(size_);
          if (std::ranges::find(known, bits, &Entry::bits) != known.end()) continue;
          if (size_ == kMostValues) return false;
          entries_[size_++] = {bits, 0};
          counted += countIn(block, size_ - 1);
        }
        if (counted != block.size()) return false;
      }
      return true;
    });
  }

  std::array<Entry, kMostValues> entries_;
  size_t size_ = 0;
};

}  // namespace hipsort::cpu
