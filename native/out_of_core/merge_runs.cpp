// The output is cut into batches that fit the cache. A multi-sequence selection finds what each run
// gives to a batch, so threads need nothing from each other.
#include "out_of_core/merge_runs.h"

#include <algorithm>
#include <array>
#include <memory>

#include "common/portable.h"
#include "common/thread_pool.h"
#include "out_of_core/merge_lists.h"

namespace hipsort {
namespace {

template <class Key>
class RunMerger {
 public:
  explicit RunMerger(RunMergeStep& step)
      : step_(step),
        runs_(step.runs),
        order_(KeyOrder<Key>::of(step.dtype, step.order,
                                 step.positions != nullptr ? Zeros::Equal : Zeros::Signed)) {}

  void run() const {
    RunOffsets start{};
    for (size_t run = 0; run < runs_.size(); ++run) start[run] = runs_[run].taken;
    const size_t tasks = std::min(ceilDiv(step_.count, 4 * kBatchLength), 2 * threadCount());
    const size_t workers = std::min(tasks, threadCount());
    const auto batches = std::make_unique_for_overwrite<Batch[]>(workers);
    parallelFor(tasks, workers, [&](size_t task, size_t worker) {
      const size_t first = step_.count * task / tasks;
      const size_t end = step_.count * (task + 1) / tasks;
      RunOffsets from = offsetsAfter(start, first);
      for (size_t at = first; at < end; at += kBatchLength) {
        const RunOffsets to = offsetsAfter(from, std::min(kBatchLength, end - at));
        merge(from, to, at, batches[worker]);
        from = to;
      }
    });
    const RunOffsets end = offsetsAfter(start, step_.count);
    for (size_t run = 0; run < runs_.size(); ++run) step_.runs[run].taken = end[run];
  }

 private:
  static constexpr size_t kBatchLength = 8192;

  // A position in each run.
  using RunOffsets = std::array<size_t, kMostRuns>;

  struct Item {
    Key key;
    uint32_t slot;  // In the batch.
    bool operator<(const Item& other) const { return key < other.key; }
  };

  struct Batch {
    std::array<Item, kBatchLength> items;
    std::array<Item, kBatchLength> spare;
    std::array<Key, kBatchLength> bits;
    std::array<uint32_t, kBatchLength> positions;
  };

  const Key* keysOf(size_t run) const { return static_cast<const Key*>(runs_[run].keys); }

  // Bisects the keys' range for the key that ends the next `count`, while each run's window narrows
  // around it.
  RunOffsets offsetsAfter(RunOffsets low, size_t count) const {
    RunOffsets high{};
    Key least = KeyOrder<Key>::kLast;
    Key most = 0;
    for (size_t run = 0; run < runs_.size(); ++run) {
      high[run] = std::min(low[run] + count, runs_[run].length);
      if (low[run] == high[run]) continue;
      least = std::min(least, order_.encode(keysOf(run)[low[run]]));
      most = std::max(most, order_.encode(keysOf(run)[high[run] - 1]));
    }
    while (count > 0 && least < most) {
      const auto middle = static_cast<Key>(least + (most - least) / 2);
      const auto notAbove = [&](Key bits) { return order_.encode(bits) <= middle; };
      RunOffsets split{};
      size_t below = 0;
      for (size_t run = 0; run < runs_.size(); ++run) {
        const Key* keys = keysOf(run);
        split[run] = std::partition_point(keys + low[run], keys + high[run], notAbove) - keys;
        below += split[run] - low[run];
      }
      if (below > count) {
        high = split;
        most = middle;
      } else {
        low = split;
        least = static_cast<Key>(middle + 1);
        count -= below;
      }
    }
    // The windows now hold equal keys.
    for (size_t run = 0; run < runs_.size(); ++run) {
      const size_t ties = std::min(count, high[run] - low[run]);
      low[run] += ties;
      count -= ties;
    }
    return low;
  }

  void merge(const RunOffsets& from, const RunOffsets& to, size_t at, Batch& batch) const {
    const KeyOrder<Key> order = order_;  // The stores below could otherwise alias it.
    RunOffsets ends{};
    size_t lists = 0;
    size_t count = 0;
    for (size_t number = 0; number < runs_.size(); ++number) {
      const size_t length = to[number] - from[number];
      if (length == 0) continue;
      const SortedRun run = runs_[number];
      std::copy_n(keysOf(number) + from[number], length, &batch.bits[count]);
      if (run.positions != nullptr) {
        std::transform(run.positions + from[number], run.positions + to[number],
                       &batch.positions[count], [&](uint32_t own) { return run.start + own; });
      }
      ends[lists++] = count += length;
    }
    for (size_t i = 0; i < count; ++i) {
      batch.items[i] = {order.encode(batch.bits[i]), static_cast<uint32_t>(i)};
    }
    const Item* merged = mergeLists(batch.items.data(), batch.spare.data(), {ends.data(), lists});
    const auto write = [&](auto* output, const auto& column) {
      if (output == nullptr) return;
      for (size_t i = 0; i < count; ++i) output[at + i] = column[merged[i].slot];
    };
    write(static_cast<Key*>(step_.keys), batch.bits);
    write(step_.positions, batch.positions);
  }

  RunMergeStep& step_;
  const std::vector<SortedRun>& runs_;
  KeyOrder<Key> order_;
};

}  // namespace

void mergeRuns(RunMergeStep& step) {
  withUnsigned(bytesOf(step.dtype), [&](auto key) { RunMerger<decltype(key)>(step).run(); });
}

}  // namespace hipsort
