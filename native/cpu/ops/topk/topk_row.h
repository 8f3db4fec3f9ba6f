// Top-k of one row, as the k least ordinals.
//
// One pass finds the least ordinal of each of many small sets of keys. The k-th least of those is a
// limit that at least k keys meet. Where the sets are groups of neighbours, only about k of them
// need reading again. A row too short for that is cut into columns, and read again whole.
//
// Keys that meet the limit collect in a buffer. It is cut back to the best k whenever it fills,
// which tightens the limit.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/ops/sort/argsort_row.h"
#include "ops/mask.h"

namespace hipsort::cpu {

template <class Key>
class RowTopK {
 public:
  // With `masked`, it has the scratch to take a mask.
  RowTopK(size_t width, size_t k, bool masked = false)
      : k_(k),
        groupSize_(groupSizeFor(width, k)),
        groups_(width / groupSize_ > 2 * k ? (width - kWidestVectorBytes) / groupSize_ : 0),
        columns_(groups_ == 0 && width >= 4 * columnsFor(k) ? columnsFor(k) : 0),
        capacity_(std::min(width, 2 * k + 2 * kMaxGroupSize)),
        filledKeys_(masked ? std::min(width, kMinGroupSize * (2 * k + 1) + kMaxGroupSize) : 0) {}

  size_t scratchBytes() const {
    return scratchFor<T>(groups_) + 2 * scratchFor<T>(capacity_ + kWidestLanes) +
           scratchFor<Key>(filledKeys_) +
           std::max(scratchFor<T>(std::max(groups_, capacity_)),
                    scratchFor<int32_t>(sortLimit()) + argsortRowScratch(sortLimit(), sizeof(T)));
  }

  // The order has Zeros::Equal. Unless `sorted`, the results come in the order of the row. Gives
  // their number, which only a mask makes less than k. Masked-out keys read as the mask's filler,
  // which is the worst number, not NaN.
  size_t run(Keys<Key> keys, KeyMask<Key> mask, bool sorted, Key* values, int32_t* indices,
             Workspace workspace) const {
    T* least = workspace.take<T>(groups_);
    Candidates<T> best = {workspace.take<T>(capacity_ + kWidestLanes),
                          workspace.take<T>(capacity_ + kWidestLanes), 0};
    const Row row{keys, mask, workspace.take<Key>(filledKeys_)};
    T limit = firstLimit(row, least, workspace);
    // Masked-out keys may be among the k that meet the limit, which would leave too few real ones.
    if (row.fillersMeet(limit)) limit = std::numeric_limits<T>::max();
    collectBest(row, least, limit, best, workspace);
    if (best.count > (sorted ? sortLimit() : k_)) cutToK(best, workspace);

    const size_t found = std::min(k_, best.count);
    if (found == 0) return 0;
    auto* ranks = workspace.take<int32_t>(best.count);
    if (sorted) argsortRow(ordinalsAsKeys(best.ordinals, best.count), ranks, workspace);
    forEachChunk(found, threadsFor(found, kSortedKeysPerThread, workspace.threads),
                 [&](Chunk chunk) {
                   for (size_t i = chunk.first; i < chunk.end(); ++i) {
                     const T position = best.positions[sorted ? ranks[i] : i];
                     indices[i] = static_cast<int32_t>(position);
                     values[i] = keys.data[position];
                   }
                 });
    return found;
  }

 private:
  using T = Ordinal<Key>;
  static constexpr size_t kMinGroupSize = kWidestVectorBytes;
  static constexpr size_t kMaxGroupSize = 1024;

  struct Row {
    Keys<Key> keys;
    KeyMask<Key> mask;
    Key* filled;

    Keys<Key> read(size_t first, size_t count) const {
      if (mask.words == nullptr) return keys.slice(first, count);
      keyLoops<Key>().fill(keys.data + first, count, mask.from(first), filled);
      return {filled, count, keys.order};
    }

    bool fillersMeet(T limit) const {
      return mask.words != nullptr && ordinalOf(mask.filler, keys.order) <= limit;
    }

    // Appends the keys of this part that count and meet the limit.
    void collect(size_t first, size_t count, T limit, bool areFew, Candidates<T>& best) const {
      const KeyLoops<Key>& loops = keyLoops<Key>();
      size_t kept = best.count;
      (areFew ? loops.collectFew : loops.collect)(read(first, count), first, limit, best);
      if (!fillersMeet(limit)) return;
      for (size_t i = kept; i < best.count; ++i) {
        best.ordinals[kept] = best.ordinals[i];
        best.positions[kept] = best.positions[i];
        kept += isSet(mask.words, mask.firstBit + best.positions[i]) ? 1 : 0;
      }
      best.count = kept;
    }
  };

  // Grows as the square root of width / k, which balances the cost per group against that of
  // reading k groups again.
  static size_t groupSizeFor(size_t width, size_t k) {
    return std::clamp(size_t{4} << std::bit_width(width / k) / 2, kMinGroupSize, kMaxGroupSize);
  }

  static size_t columnsFor(size_t k) { return roundUp(2 * k, kWidestLanes); }

  // Sorting a few too many is quicker than cutting them first.
  size_t sortLimit() const { return k_ + 32; }

  T kthLeast(const T* ordinals, size_t count, Workspace workspace) const {
    T* copy = workspace.take<T>(count);
    std::copy_n(ordinals, count, copy);
    return ordinalLoops<T>().select({copy, count}, k_ - 1);
  }

  T firstLimit(const Row& row, T* least, Workspace workspace) const {
    const Keys<Key> keys = row.keys;
    if (columns_ > 0) {
      T* columns = workspace.take<T>(columns_);
      keyLoops<Key>().leastOfColumns(row.read(0, keys.count), columns_, columns);
      return ordinalLoops<T>().select({columns, columns_}, k_ - 1);
    }
    if (groups_ == 0) return std::numeric_limits<T>::max();
    const size_t threads =
        threadsFor(keys.count * sizeof(Key), kStreamedBytesPerThread, workspace.threads);
    forEachChunk(groups_, threads, [&](Chunk chunk) {
      const size_t first = firstAligned(keys.data) + chunk.first * groupSize_;
      keyLoops<Key>().leastOfGroups(keys.slice(first, chunk.count * groupSize_),
                                    row.mask.from(first), groupSize_, least + chunk.first);
    });
    return kthLeast(least, groups_, workspace);
  }

  // Leaves k candidates or more if there are as many, in the order of the row.
  void collectBest(const Row& row, const T* least, T limit, Candidates<T>& best,
                   Workspace workspace) const {
    const Keys<Key> keys = row.keys;
    const size_t step = groups_ > 0 ? groupSize_ : kMaxGroupSize;
    // What lies before and after the groups has no least ordinal, and is always read.
    const size_t head = groups_ > 0 ? firstAligned(keys.data) : 0;
    if (head > 0) row.collect(0, head, limit, false, best);
    for (size_t first = head, group = 0; first < keys.count; first += step) {
      if (best.count + std::min(step, keys.count - first) > capacity_)
        limit = cutToK(best, workspace);
      // Once k keys meet the limit, a later one has to beat it.
      if (best.count >= k_ && limit == std::numeric_limits<T>::min()) break;
      const T wanted = best.count >= k_ ? limit - 1 : limit;
      if (group < groups_) {
        group += ordinalLoops<T>().findUpTo(least + group, groups_ - group, wanted);
        first = head + group * groupSize_;
      }
      row.collect(first, std::min(step, keys.count - first), wanted, group++ < groups_, best);
    }
    if (row.mask.words != nullptr) return;
    // There are too few only if another thread changed the keys between the two passes.
    for (; best.count < k_; ++best.count) {
      best.ordinals[best.count] = limit;
      best.positions[best.count] = 0;
    }
  }

  // Returns the k-th least ordinal.
  T cutToK(Candidates<T>& best, Workspace workspace) const {
    const T kth = kthLeast(best.ordinals, best.count, workspace);
    ordinalLoops<T>().keepUpTo(kth, best);
    if (best.count == k_) return kth;

    // The surplus all tie with the k-th, and the last of those go.
    size_t firstDropped = best.count;
    for (size_t surplus = best.count - k_; surplus > 0;) {
      surplus -= best.ordinals[--firstDropped] == kth ? 1 : 0;
    }
    for (size_t from = firstDropped, to = firstDropped; to < k_; ++from) {
      best.ordinals[to] = best.ordinals[from];
      best.positions[to] = best.positions[from];
      to += best.ordinals[from] == kth ? 0 : 1;
    }
    best.count = k_;
    return kth;
  }

  size_t k_;
  size_t groupSize_;
  size_t groups_;   // Zero if they would be too few to rule anything out.
  size_t columns_;  // Likewise.
  size_t capacity_;
  size_t filledKeys_;  // Enough for a group, and for a row that has no groups.
};

}  // namespace hipsort::cpu
