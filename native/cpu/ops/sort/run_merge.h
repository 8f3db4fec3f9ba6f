// Merges a row that consists of a few sorted runs, such as sorted tables put end to end.
//
// Each batch takes what lies below one cut from all the runs, and sorts that in the cache. This
// skips most levels of a quicksort, and needs no scratch.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

template <class Key>
class RunMerge {
 public:
  // Finds the runs. It stops at kMaxRuns, so keys in random order cost almost nothing.
  explicit RunMerge(Keys<Key> keys) : keys_(keys) {
    if (keys.count < kSortedKeysPerThread) return;
    starts_ = ends_ = {};  // Not earlier, since zeroing would take 5% of a short sort.
    for (size_t first = 0; first < keys.count; first = ends_[runs_++]) {
      if (runs_ == kMaxRuns) return;
      starts_[runs_] = static_cast<uint32_t>(first);
      ends_[runs_] = static_cast<uint32_t>(
          first + keyLoops<Key>().risingLength(keys.slice(first, keys.count - first)));
    }
    applies_ = true;
  }

  bool applies() const { return applies_; }

  // write(first, count, to) turns keys into words that sort as they do. `merged` isn't the keys.
  template <class Word, class Write>
  void run(Word* merged, size_t threads, const Write& write) const {
    threads = threadsFor(keys_.count, kSortedKeysPerThread, threads);
    std::array<StableKey, 512> sample;
    for (size_t i = 0; i < sample.size(); ++i)
      sample[i] = stableKeyAt(samplePosition(i, keys_.count));
    std::ranges::sort(sample);

    std::array<RunPositions, kMaxThreadsPerRow + 1> cuts;
    cuts[0] = starts_;
    cuts[threads] = ends_;
    for (size_t i = 1; i < threads; ++i) {
      cuts[i] = cutAfter(sample[i * sample.size() / threads], cuts[i - 1], ends_);
    }
    parallelFor(threads, threads, [&](size_t i, size_t /*worker*/) {
      Word* to = merged;
      for (size_t run = 0; run < runs_; ++run) to += cuts[i][run] - starts_[run];
      mergeBetween(cuts[i], cuts[i + 1], to, write);
    });
  }

 private:
  static constexpr size_t kMaxRuns = 32;
  static constexpr uint32_t kWindow = 512;

  // With its position no key ties with another, so a cut keeps equal keys in order.
  using StableKey = std::pair<Ordinal<Key>, size_t>;
  // A position in each run.
  using RunPositions = std::array<uint32_t, kMaxRuns>;

  StableKey stableKeyAt(size_t position) const {
    return {ordinalOf(keys_.data[position], keys_.order), position};
  }

  RunPositions cutAfter(StableKey last, RunPositions from, const RunPositions& to) const {
    for (size_t run = 0; run < runs_; ++run) {
      const Key* after = std::partition_point(
          keys_.data + from[run], keys_.data + to[run],
          [&](const Key& key) { return stableKeyAt(&key - keys_.data) <= last; });
      from[run] = static_cast<uint32_t>(after - keys_.data);
    }
    return from;
  }

  template <class Word, class Write>
  void mergeBetween(RunPositions from, const RunPositions& end, Word* to,
                    const Write& write) const {
    while (true) {
      // The window that ends lowest is taken whole, and sets the cut for the others.
      RunPositions windowEnds = {};
      size_t lead = runs_;
      StableKey last;
      for (size_t run = 0; run < runs_; ++run) {
        windowEnds[run] = std::min(from[run] + kWindow, end[run]);
        if (from[run] == end[run]) continue;
        const StableKey key = stableKeyAt(windowEnds[run] - 1);
        if (lead == runs_ || key < last) std::tie(lead, last) = std::pair(run, key);
      }
      if (lead == runs_) return;
      RunPositions searchFrom = from;
      searchFrom[lead] = windowEnds[lead];
      const RunPositions cut = cutAfter(last, searchFrom, windowEnds);

      size_t count = 0;
      for (size_t run = 0; run < runs_; ++run) {
        write(from[run], cut[run] - from[run], to + count);
        count += cut[run] - from[run];
      }
      if (count > cut[lead] - from[lead]) ordinalLoops<Word>().sort({to, count});
      to += count;
      from = cut;
    }
  }

  Keys<Key> keys_;
  bool applies_ = false;
  size_t runs_ = 0;
  RunPositions starts_;
  RunPositions ends_;
};

}  // namespace hipsort::cpu
