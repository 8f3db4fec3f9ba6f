// Sorts items that a team of threads holds in registers, in time linear in their number. It
// interpolates each item into one of as many bins as there are items, and then ranks it among the
// few of its own bin. If the bins are too crowded for that, it declines, and the caller merges.
#pragma once

#include "gpu/block/interpolation.h"

namespace hipsort::gpu {

// Consecutive threads of a block that sort one row, segment or bucket.
struct SortTeam {
  uint32_t thread;  // From `threads` on, the thread takes no part.
  uint32_t threads;
  bool isWholeBlock = false;  // The same in all the block's threads.

  HIPSORT_DEVICE bool takesPart() const { return thread < threads; }
  HIPSORT_DEVICE uint32_t firstThread() const { return threadIdx.x - thread; }
};

// The launch bound of kernels that use it. They get fewer threads, but this keeps nvcc within 64
// registers, and more blocks on a compute unit gain more than its few spills lose.
inline constexpr unsigned kDistributionBound = 1024;

// A block may hold several teams, which all sort or all decline. Each thread has kPer bins.
template <class Key, unsigned kPer>
class DistributionSort {
  using T = Item<Key>;
  using W = Word<Key>;

 public:
  // `shared` has distributionSortBytes() for the block's threads, and no thread still reads it.
  HIPSORT_DEVICE DistributionSort(T* shared, BlockScan& blockScan, SortTeam team)
      : items_(shared),
        binStarts_(reinterpret_cast<uint16_t*>(shared + blockDim.x * kPer)),
        blockScan_(blockScan),
        team_(team) {}

  // Puts the items in shared memory, bin by bin, and leaves padding out. It returns false if the
  // bins are too crowded; the shared memory is then free again. The whole block calls it, and
  // `items` is read only where `hasItems`. Every index must be within `indices`.
  HIPSORT_DEVICE bool distribute(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                 Range<uint32_t> indices) {
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) counters()[i * blockDim.x + threadIdx.x] = 0;
    if (team_.isWholeBlock) {
      chooseBinsInBlock(items, hasItems, order, indices);
    } else {
      chooseBinsInTeam(items, hasItems, order, indices);
    }
    uint32_t places[kPer]{};
    if (hasItems) findBins(items, places);
    const bool isCrowded = looksCrowded(places, hasItems);
    if (hasItems && !isCrowded) countItems(places);
    __syncthreads();
    if (!scanCounters(isCrowded)) return false;
    if (hasItems) scatter(items, places);
    __syncthreads();
    return true;
  }

  // After distribute(), calls emit(rank, item) for the team's `kept` least items, in one thread
  // each. Neighbouring threads get nearly neighbouring ranks.
  template <class Emit>
  HIPSORT_DEVICE void forEachRanked(uint32_t kept, const Emit& emit) const {
    if (!team_.takesPart()) return;
    const uint16_t* const starts = binStarts_ + firstBin();
    const uint32_t first = starts[0];
    const uint32_t end = starts[team_.threads * kPer];
    const uint32_t keptEnd = first + kept;
    binning_.with([&](const auto& binOf) {
#pragma unroll 1
      for (uint32_t slot = first + team_.thread; slot < end; slot += team_.threads) {
        const T item = items_[slot];
        const uint32_t bin = binOf(item);
        const uint32_t start = starts[bin];
        if (start >= keptEnd) return;
        const uint32_t place = placeInBin(item, start, starts[bin + 1]);
        if (place < keptEnd) emit(place - first, item);
      }
    });
  }

  // After distribute(), the number of the team's items.
  HIPSORT_DEVICE uint32_t size() const {
    return binStarts_[firstBin() + team_.threads * kPer] - binStarts_[firstBin()];
  }

 private:
  struct Summary {
    Range<W> keys;
    uint32_t extremes;  // Not zero if the subgroup has extreme keys, which `keys` leaves out.
  };

  // The counters and the threads' summaries lie where the items go later.
  HIPSORT_DEVICE uint32_t* counters() const { return reinterpret_cast<uint32_t*>(items_); }
  HIPSORT_DEVICE Summary* summaries() const {
    return reinterpret_cast<Summary*>(counters() + blockDim.x * (kPer + 1));
  }

  HIPSORT_DEVICE uint32_t firstBin() const { return team_.firstThread() * kPer; }

  template <class Value>
  static HIPSORT_DEVICE Range<Value> joined(Range<Value> a, Range<Value> b) {
    return {lesser(a.least, b.least), greater(a.most, b.most)};
  }

  // The range of valueOf(item), over the thread's items for which counts(item).
  template <class Value, class ValueOf, class Counts>
  static HIPSORT_DEVICE Range<Value> rangeOf(const T (&items)[kPer], bool hasItems,
                                             const ValueOf& valueOf, const Counts& counts) {
    Range<Value> range{~Value{0}, 0};
    if (!hasItems) return range;
#pragma unroll
    for (const T& item : items) {
      if (counts(item)) range = joined(range, {valueOf(item), valueOf(item)});
    }
    return range;
  }

  static HIPSORT_DEVICE Range<W> keyRange(const T (&items)[kPer], bool hasItems) {
    return rangeOf<W>(
        items, hasItems, [](T item) { return item.key(); },
        [](T item) { return !isPadding(item); });
  }

  static HIPSORT_DEVICE Range<W> keyRange(const T (&items)[kPer], bool hasItems, Range<W> within) {
    return rangeOf<W>(
        items, hasItems, [](T item) { return item.key(); },
        [&](T item) { return isWithin<W>({item.key(), item.key()}, within); });
  }

  HIPSORT_DEVICE void chooseBinsInBlock(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                        Range<uint32_t> indices) {
    Range<W> keys = blockScan_.unite(keyRange(items, hasItems));
    const bool hasExtremes = keys.least != keys.most && !isWithin(keys, ordinaryKeys(order));
    if (hasExtremes) {
      keys = blockScan_.unite(keyRange(items, hasItems, ordinaryKeys(order)));
    } else if (keys.least == keys.most) {
      // A bucket of ties holds only a short stretch of the indices.
      indices = blockScan_.unite(rangeOf<uint32_t>(
          items, hasItems, [](T item) { return item.index(); },
          [](T item) { return !isPadding(item); }));
    }
    binning_ = {order, keys, hasExtremes, indices, blockDim.x * kPer};
  }

  // A team may start and end anywhere in a subgroup.
  HIPSORT_DEVICE void chooseBinsInTeam(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                       Range<uint32_t> indices) {
    Range<W> keys = keyRange(items, hasItems);
    const uint32_t extremes = vendor::subgroupBallot(!isWithin(keys, ordinaryKeys(order)));
    if (extremes != 0) keys = keyRange(items, hasItems, ordinaryKeys(order));
    const uint32_t before = lesser<uint32_t>(team_.thread, threadIdx.x % kSubgroupLanes);
#pragma unroll
    for (unsigned distance = 1; distance < kSubgroupLanes; distance *= 2) {
      const Range<W> earlier{shuffleUp(keys.least, distance), shuffleUp(keys.most, distance)};
      if (distance <= before) keys = joined(keys, earlier);
    }
    summaries()[threadIdx.x] = {keys, extremes};
    __syncthreads();
    if (!team_.takesPart()) return;
    // The team's last lane in each subgroup has the range of that part.
    const uint32_t last = team_.firstThread() + team_.threads - 1;
    Summary all = summaries()[last];
#pragma unroll 1
    for (uint32_t lane = team_.firstThread() | (kSubgroupLanes - 1); lane < last;
         lane += kSubgroupLanes) {
      const Summary part = summaries()[lane];
      all = {joined(all.keys, part.keys), all.extremes | part.extremes};
    }
    binning_ = {order, all.keys, all.extremes != 0, indices, team_.threads * kPer};
  }

  // A counter after the bins', which takes the thread's padding. That is cheaper than a branch.
  static HIPSORT_DEVICE uint32_t spareCounter() { return blockDim.x * kPer + threadIdx.x; }

  HIPSORT_DEVICE void findBins(const T (&items)[kPer], uint32_t (&bins)[kPer]) const {
    binning_.with([&](const auto& binOf) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        const uint32_t bin = firstBin() + binOf(items[i]);
        bins[i] = isPadding(items[i]) ? spareCounter() : bin;
      }
    });
  }

  // Whether most of a subgroup's items seem to share a bin. Their atomics would run one by one,
  // only to find that the bins are too crowded.
  HIPSORT_DEVICE bool looksCrowded(const uint32_t (&bins)[kPer], bool hasItems) const {
    const bool repeats =
        hasItems && bins[0] == bins[1] && bins[1] == bins[2] && bins[0] != spareCounter();
    return static_cast<unsigned>(__popc(vendor::subgroupBallot(repeats))) > kSubgroupLanes / 4;
  }

  // Turns each bin into a place: the bin in the high half, and a slot of that bin in the low half.
  // The slots depend on the order of the atomics, but the ranks don't.
  HIPSORT_DEVICE void countItems(uint32_t (&places)[kPer]) const {
#pragma unroll
    for (uint32_t& place : places) {
      place = place << 16 | (atomicAdd(&counters()[place], 1U) & 0xFFFF);
    }
  }

  // Finds where each bin starts, unless ranking would take longer than a merge sort. A bin of n
  // items takes n² comparisons.
  HIPSORT_DEVICE bool scanCounters(bool isCrowded) {
    // One word sums both the items and the comparisons, which count in units of 128.
    constexpr unsigned kCountBits = 13;
    constexpr unsigned kCountMask = (1U << kCountBits) - 1;
    constexpr unsigned kUnit = 128;
    static_assert(mostSortThreads(sizeof(Key), kPer) * kPer <= kCountMask);
    const uint32_t* const own = counters() + threadIdx.x * kPer;
    uint32_t sum = 0;
    uint32_t comparisons = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      sum += own[i];
      comparisons += own[i] * own[i];
    }
    if (isCrowded && threadIdx.x % kSubgroupLanes == 0)
      comparisons += 2 * kMostComparisons * kCountMask;
    const Prefix<uint32_t> prefix = blockScan_.scan(comparisons / kUnit << kCountBits | sum);
    if ((prefix.total >> kCountBits) * kUnit > kMostComparisons * (prefix.total & kCountMask)) {
      return false;
    }
    uint32_t start = prefix.before & kCountMask;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      binStarts_[threadIdx.x * kPer + i] = static_cast<uint16_t>(start);
      start += own[i];
    }
    if (threadIdx.x == blockDim.x - 1) binStarts_[blockDim.x * kPer] = static_cast<uint16_t>(start);
    __syncthreads();
    return true;
  }

  HIPSORT_DEVICE void scatter(const T (&items)[kPer], const uint32_t (&places)[kPer]) const {
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if (!isPadding(items[i]))
        items_[binStarts_[places[i] >> 16] + (places[i] & 0xFFFF)] = items[i];
    }
  }

  // A few reads past the bin's end stay inside the shared memory, and don't count.
  HIPSORT_DEVICE uint32_t placeInBin(T item, uint32_t start, uint32_t end) const {
    constexpr unsigned kStep = 3;
    uint32_t place = start;
#pragma unroll 1
    do {
#pragma unroll
      for (unsigned i = 0; i < kStep; ++i) {
        const bool isLess = items_[start + i] < item;
        if (isLess && (i == 0 || start + i < end)) ++place;
      }
      start += kStep;
    } while (start < end);
    return place;
  }

  static constexpr uint32_t kMostComparisons = 20;  // Per item.

  T* items_;
  uint16_t* binStarts_;  // For all the block's bins, and one more.
  BlockScan& blockScan_;
  SortTeam team_;
  Binning<Key> binning_;
};

}  // namespace hipsort::gpu
