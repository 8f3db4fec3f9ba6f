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
  // Gives up after a glance at keys in random order.
  explicit RunMerge(Keys<Key> keys) : keys_(keys) {
    if (keys.count < kSortedKeysPerThread) return;
    starts_ = ends_ = {};  // Only now, since that would take a twentieth of a short sort.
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
    std::array<Rank, 512> sample;
    for (size_t i = 0; i < sample.size(); ++i) sample[i] = rankAt(samplePosition(i, keys_.count));
    std::ranges::sort(sample);

    std::array<Cut, kMaxThreadsPerRow + 1> cuts;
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
  using Rank = std::pair<Ordinal<Key>, size_t>;
  // A position in each run.
  using Cut = std::array<uint32_t, kMaxRuns>;

  Rank rankAt(size_t position) const {
    return {ordinalOf(keys_.data[position], keys_.order), position};
  }

  Cut cutAfter(Rank last, Cut from, const Cut& to) const {
    for (size_t run = 0; run < runs_; ++run) {
      const Key* after =
          std::partition_point(keys_.data + from[run], keys_.data + to[run],
                               [&](const Key& key) { return rankAt(&key - keys_.data) <= last; });
      from[run] = static_cast<uint32_t>(after - keys_.data);
    }
    return from;
  }

  template <class Word, class Write>
  void mergeBetween(Cut from, const Cut& end, Word* to, const Write& write) const {
    while (true) {
      // The window that ends lowest is taken whole, and sets the cut for the others.
      Cut windowEnds = {};
      size_t lead = runs_;
      Rank last;
      for (size_t run = 0; run < runs_; ++run) {
        windowEnds[run] = std::min(from[run] + kWindow, end[run]);
        if (from[run] == end[run]) continue;
        const Rank rank = rankAt(windowEnds[run] - 1);
        if (lead == runs_ || rank < last) std::tie(lead, last) = std::pair(run, rank);
      }
      if (lead == runs_) return;
      Cut searchFrom = from;
      searchFrom[lead] = windowEnds[lead];
      const Cut cut = cutAfter(last, searchFrom, windowEnds);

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
  Cut starts_;
  Cut ends_;
};

}  // namespace hipsort::cpu
