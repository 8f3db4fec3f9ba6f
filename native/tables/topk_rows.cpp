#include "tables/topk_rows.h"

#include <algorithm>
#include <numeric>

namespace hipsort::tables {
namespace {

// Keeps all keys below `cutoff`, which falls to the k-th least whenever twice k have gathered.
struct RunningLeast {
  uint64_t cutoff = ~uint64_t{0};
  std::vector<uint64_t> keys;

  void add(uint64_t key, size_t k) {
    keys.push_back(key);
    if (keys.size() >= 2 * k) trim(k);
  }

  void trim(size_t k) {
    if (keys.size() < k) return;
    std::nth_element(keys.data(), &keys[k - 1], keys.data() + keys.size());
    keys.resize(k);
    cutoff = keys.back();
  }
};

template <class Key>
class Selector {
 public:
  Selector(const Tasks& tasks, const TopkRows& topk)
      : tasks_(tasks), topk_(topk), keys_(topk.keys.as<const Key>()) {}

  SelectedCounts run() {
    findCutoffs();
    std::vector<SelectedCounts> starts(blocksOf(keys_.size()) + 1);
    tasks_.inBlocks(keys_.size(), [&](Block block) {
      SelectedCounts counts{};
      forEachKept(block, [&](size_t /*i*/, bool tied) { ++(tied ? counts.tied : counts.chosen); });
      starts[block.number + 1] = counts;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin(), [](auto a, auto b) {
      return SelectedCounts{a.chosen + b.chosen, a.tied + b.tied};
    });
    tasks_.inBlocks(keys_.size(), [&](Block block) {
      const SelectedCounts at = starts[block.number];
      if (at != starts[block.number + 1]) write(block, at);
    });
    return starts.back();
  }

 private:
  // Calls visit(position, group) for at least the keys that aren't above their group's cutoff.
  template <class CutoffOf, class Visit>
  void forEachWithin(Block block, const CutoffOf& cutoffOf, const Visit& visit) const {
    const Key* keys = keys_.data();
    if (const uint32_t* groups = topk_.groups.data()) {
      // A column that changes between being measured and packed gives groups out of range.
      const size_t last = topk_.quotas.size() - 1;
      for (size_t i = block.first; i < block.end; ++i) {
        const size_t group = std::min<size_t>(groups[i], last);
        if (keys[i] <= cutoffOf(group)) visit(i, group);
      }
      return;
    }
    // Most stretches have none, which a vector loop finds out.
    constexpr size_t kStretch = 64;
    for (size_t first = block.first; first < block.end; first += kStretch) {
      const size_t end = std::min(block.end, first + kStretch);
      const auto cutoff = static_cast<Key>(cutoffOf(0));
      Key within = 0;
      for (size_t i = first; i < end; ++i) within |= keys[i] <= cutoff;
      for (size_t i = first; within != 0 && i < end; ++i) visit(i, 0);
    }
  }

  // Each group's last place. The keys below it come off its quota.
  void findCutoffs() {
    const auto quotas = topk_.quotas;
    // Each thread has its own state for every group.
    const Tasks tasks = tasks_.limitedTo(keys_.size() / (8 * quotas.size()));
    std::vector<std::vector<RunningLeast>> ofWorkers(tasks.threads());
    const size_t blocks = blocksOf(keys_.size());
    tasks.run(blocks, [&](size_t task, size_t worker) {
      // In a sorted column, each row would beat all before it. So the blocks come shuffled.
      constexpr size_t kPrime = 2'654'435'761;
      const Block block = blockAt(task * kPrime % blocks, keys_.size());
      ofWorkers[worker].resize(quotas.size());
      RunningLeast* least = ofWorkers[worker].data();
      const auto cutoffOf = [least](size_t group) { return least[group].cutoff; };
      forEachWithin(block, cutoffOf, [&](size_t i, size_t group) {
        if (keys_[i] < least[group].cutoff) least[group].add(keys_[i], quotas[group]);
      });
    });
    cutoffs_.resize(quotas.size());
    tasks_.inBlocks(quotas.size(), [&](Block block) {
      for (size_t group = block.first; group < block.end; ++group) {
        RunningLeast all;
        for (const auto& least : ofWorkers) {
          if (least.empty()) continue;
          all.keys.insert(all.keys.end(), least[group].keys.begin(), least[group].keys.end());
        }
        all.trim(quotas[group]);
        cutoffs_[group] = all.cutoff;
        for (const uint64_t key : all.keys) quotas[group] -= key < all.cutoff;
      }
    });
  }

  template <class Visit>
  void forEachKept(Block block, const Visit& visit) const {
    const auto cutoffOf = [cutoffs = cutoffs_.data()](size_t group) { return cutoffs[group]; };
    forEachWithin(block, cutoffOf, [&](size_t i, size_t group) {
      if (keys_[i] <= cutoffs_[group]) visit(i, keys_[i] == cutoffs_[group]);
    });
  }

  void write(Block block, SelectedCounts at) const {
    forEachKept(block, [&](size_t i, bool tied) {
      const auto position = static_cast<int32_t>(i);
      if (tied) {
        topk_.tied[at.tied++] = position;
      } else {
        topk_.chosen[at.chosen++] = topk_.rows.empty() ? position : topk_.rows[i];
      }
    });
  }

  const Tasks& tasks_;
  const TopkRows& topk_;
  std::span<const Key> keys_;
  std::vector<uint64_t> cutoffs_;
};

}  // namespace

SelectedCounts topkRows(const Tasks& tasks, const TopkRows& topk) {
  if (bytesOf(topk.keys.dtype) == 4) return Selector<uint32_t>(tasks, topk).run();
  return Selector<uint64_t>(tasks, topk).run();
}

}  // namespace hipsort::tables
