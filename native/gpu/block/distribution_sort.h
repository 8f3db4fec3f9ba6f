// Sorts items that a team of threads holds in registers, in time linear in their number. It
// interpolates each item into one of as many bins as there are items, and then ranks it among the
// few of its own bin. Crowded bins get a second try: ties are spread by index, and skewed floats
// are interpolated by key. If that is no help, it declines, and the caller merges.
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

// Ties may take any order if only the keys are wanted. The sort then changes the items' indices.
enum class TieOrder : bool { ByIndex, Any };

// A block may hold several teams, which all sort or all decline. Each thread has kPer bins.
template <class Key, unsigned kPer>
class DistributionSort {
  using T = Item<Key>;
  using W = Word<Key>;

 public:
  // `shared` has distributionSortBytes() for the block's threads, and no thread still reads it.
  HIPSORT_DEVICE DistributionSort(T* shared, BlockScan& blockScan, SortTeam team)
      : items_(shared),
        neighbours_(reinterpret_cast<uint16_t*>(shared + blockDim.x * kPer)),
        blockScan_(blockScan),
        team_(team) {}

  // Puts the items in shared memory, bin by bin, and leaves padding out. It returns false if the
  // bins are too crowded; the shared memory is then free again. The whole block calls it, and
  // `items` is read only where `hasItems`. Every index must be within `indices`.
  HIPSORT_DEVICE bool distribute(T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                 Range<uint32_t> indices, TieOrder ties = TieOrder::ByIndex) {
    clearCounters();
    const Binning<Key> binning = binsOf(items, hasItems, order, indices);
    uint32_t places[kPer]{};
    if (hasItems) binning.with([&](const auto& binOf) { findBins(items, places, binOf); });
    const uint32_t warnings =
        countItems(places, hasItems, warningsOf(items, places, hasItems, indices, ties));
    if ((warnings & kHasRuns) != 0) return false;
    const bool isCounted = warnings == 0;
    const bool fits = isCounted && scanCounters();
    if (isCounted) findSlots();
    if (!fits) [[unlikely]] {
      const bool spreads = isCounted && !staysCrowded<true>(items, hasItems, places);
      if (spreads) {
        if (spreadTies(binning, items, hasItems, places, ties)) return true;
      } else {
        if (order.floatMask == 0) return false;
        const Binning<Key> byKey = binning.byKey();
        if (hasItems) findBins(items, places, [&](T item) { return byKey.binOf(item); });
        if (staysCrowded<false>(items, hasItems, places)) return false;
      }
      clearCounters();
      __syncthreads();
      countItems(places, hasItems, 0);
      if (!scanCounters()) return false;
      if (!spreads) findSlots();
    }
    scatter(items, hasItems, places);
    return true;
  }

  // After distribute(), calls emit(rank, item) for the team's `kept` least items, in one thread
  // each. Neighbouring threads get nearly neighbouring ranks.
  template <class Emit>
  HIPSORT_DEVICE void forEachRanked(uint32_t kept, const Emit& emit) const {
    if (!team_.takesPart()) return;
    const uint32_t keptEnd = slots_.least + kept;
#pragma unroll 1
    for (uint32_t slot = slots_.least + team_.thread; slot < slots_.most; slot += team_.threads) {
      const T item = items_[slot];
      const uint32_t neighbours = neighbours_[slot];
      const uint32_t start = slot - (neighbours >> 8);
      if (start >= keptEnd) return;
      const uint32_t place = placeInBin(item, start, start + (neighbours & 0xFF));
      if (place < keptEnd) emit(place - slots_.least, item);
    }
  }

  // After distribute(), the number of the team's items.
  HIPSORT_DEVICE uint32_t size() const { return slots_.most - slots_.least; }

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

  HIPSORT_DEVICE void clearCounters() const {
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) counters()[i * blockDim.x + threadIdx.x] = 0;
  }

  // After scanCounters().
  HIPSORT_DEVICE void findSlots() {
    if (!team_.takesPart()) return;
    slots_ = {counters()[firstBin()] >> 16, counters()[firstBin() + team_.threads * kPer] >> 16};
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

  HIPSORT_DEVICE Binning<Key> binsOf(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                     Range<uint32_t> indices) {
    const Summary all = team_.isWholeBlock ? summaryOfBlock(items, hasItems, order, indices)
                                           : summaryOfTeam(items, hasItems, order);
    return {order, all.keys, all.extremes != 0, indices, team_.threads * kPer};
  }

  // It narrows `indices` where all keys are equal.
  HIPSORT_DEVICE Summary summaryOfBlock(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order,
                                        Range<uint32_t>& indices) {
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
    return {keys, hasExtremes ? 1U : 0U};
  }

  // A team may start and end anywhere in a subgroup.
  HIPSORT_DEVICE Summary summaryOfTeam(const T (&items)[kPer], bool hasItems, KeyOrder<Key> order) {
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
    if (!team_.takesPart()) return {};
    // The team's last lane in each subgroup has the range of that part.
    const uint32_t last = team_.firstThread() + team_.threads - 1;
    Summary all = summaries()[last];
#pragma unroll 1
    for (uint32_t lane = team_.firstThread() | (kSubgroupLanes - 1); lane < last;
         lane += kSubgroupLanes) {
      const Summary part = summaries()[lane];
      all = {joined(all.keys, part.keys), all.extremes | part.extremes};
    }
    return all;
  }

  // A counter after the bins', which takes the thread's padding. That is cheaper than a branch.
  static HIPSORT_DEVICE uint32_t spareCounter() { return blockDim.x * kPer + threadIdx.x; }

  template <class BinOf>
  HIPSORT_DEVICE void findBins(const T (&items)[kPer], uint32_t (&bins)[kPer],
                               const BinOf& binOf) const {
    const uint32_t spare = spareCounter();  // AMD's compiler would branch to it for each item.
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t bin = firstBin() + binOf(items[i]);
      bins[i] = isPadding(items[i]) ? spare : bin;
    }
  }

  // What the subgroup's first items say of its bins. Counting would be slow where it is warned
  // against, only to find that they are too crowded.
  HIPSORT_DEVICE uint32_t warningsOf(const T (&items)[kPer], const uint32_t (&bins)[kPer],
                                     bool hasItems, Range<uint32_t> indices, TieOrder ties) const {
    constexpr unsigned kLanesApart = 15;
    const T own = pick(hasItems, items[0], T::last());
    const uint32_t near = (indices.most - indices.least) / 512;
    const auto distanceTo = [&](uint32_t index) {
      return greater(index, own.index()) - lesser(index, own.index());
    };
    // Ties that lie far apart can be spread by index, however many there are.
    const bool votes =
        !isPadding(own) && (own.key() != items[1].key() || distanceTo(items[1].index()) <= near);
    const bool sharesBin = shuffleXor(bins[0], kLanesApart) == bins[0];
    const bool isTied = shuffleXor(own.key(), kLanesApart) == own.key();
    const bool isNear = distanceTo(shuffleXor(own.index(), kLanesApart)) <= near + kLanesApart;
    const auto votesFor = [&](bool condition) {
      return static_cast<unsigned>(__popc(vendor::subgroupBallot(votes && condition)));
    };
    const unsigned forRuns = votesFor(sharesBin && isTied && isNear && ties == TieOrder::ByIndex);
    const unsigned forLopsided = votesFor(bins[0] == bins[1] && bins[1] == bins[2]);
    return (forRuns > kSubgroupLanes / 2 ? kHasRuns : 0) |
           (forLopsided > kSubgroupLanes / 4 ? kIsLopsided : 0);
  }

  // Turns each bin into a place: the bin in the high half, and a slot of that bin in the low half.
  // The slots depend on the order of the atomics, but the ranks don't. It returns all the
  // subgroups' warnings, and gives up if there are any.
  HIPSORT_DEVICE uint32_t countItems(uint32_t (&places)[kPer], bool hasItems,
                                     uint32_t warnings) const {
    if (warnings != 0) {
      if (threadIdx.x % kSubgroupLanes == 0) atomicOr(counters(), warnings);
    } else if (hasItems) {
#pragma unroll
      for (uint32_t& place : places) {
        place = place << 16 | (atomicAdd(&counters()[place], 1U) & 0xFFFF);
      }
    }
    __syncthreads();
    warnings = counters()[0] >> 16 << 16;
    if (warnings != 0) __syncthreads();
    return warnings;
  }

  // Puts each bin's start in the high half of its counter. It returns false if ranking would take
  // longer than a merge sort: a bin of n items takes n² comparisons.
  HIPSORT_DEVICE bool scanCounters() {
    // One word sums both the items and the comparisons, which count in units of 128.
    constexpr unsigned kCountBits = 13;
    constexpr unsigned kCountMask = (1U << kCountBits) - 1;
    constexpr unsigned kUnit = 128;
    static_assert(mostSortThreads(sizeof(Key), kPer) * kPer <= kCountMask);
    uint32_t* const own = counters() + threadIdx.x * kPer;
    uint32_t sum = 0;
    uint32_t comparisons = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      sum += own[i];
      comparisons += own[i] * own[i];
    }
    // A bin's size must fit a byte, and a small team must not keep the block waiting.
    const uint32_t ofTeam = greater(kMostComparisons * kPer * team_.threads, 1U << 11);
    if (comparisons >= lesser(ofTeam, 1U << 16)) comparisons = 2 * kMostComparisons * kCountMask;
    const Prefix<uint32_t> prefix = blockScan_.scan(comparisons / kUnit << kCountBits | sum);
    uint32_t start = prefix.before & kCountMask;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t size = own[i];
      own[i] = start << 16 | size;
      start += size;
    }
    if (threadIdx.x == blockDim.x - 1) own[kPer] = start << 16;
    __syncthreads();
    return (prefix.total >> kCountBits) * kUnit <= kMostComparisons * (prefix.total & kCountMask);
  }

  // Estimates whether a second try would be crowded too, from how often two of a thread's items
  // share a bin. With `kSpreadsTies`, `places` come from countItems(), and equal keys don't count,
  // since their indices will separate them.
  template <bool kSpreadsTies>
  HIPSORT_DEVICE bool staysCrowded(const T (&items)[kPer], bool hasItems,
                                   const uint32_t (&places)[kPer]) {
    constexpr unsigned kShift = kSpreadsTies ? 16 : 0;
    uint32_t comparisons = 0;  // For each of the thread's items.
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const unsigned other = (i + kPer / 2) % kPer;
      const bool areApart =
          kSpreadsTies ? items[i].key() == items[other].key() : isPadding(items[i]);
      if (hasItems && !areApart && places[i] >> kShift == places[other] >> kShift)
        comparisons += team_.threads;
    }
    const uint64_t sums = blockScan_.sum(uint64_t{hasItems} << 32 | comparisons);
    return static_cast<uint32_t>(sums) > kMostComparisons * static_cast<uint32_t>(sums >> 32);
  }

  // Turns each place into a new bin. A bin of n items becomes n bins, over which the items that tie
  // with its first one spread. It returns true if the items are distributed already: ties may take
  // any order, and no bin has two keys.
  HIPSORT_DEVICE bool spreadTies(const Binning<Key>& binning, T (&items)[kPer], bool hasItems,
                                 uint32_t (&places)[kPer], TieOrder ties) {
    constexpr uint32_t kIsFirst = 1 << 15;
    const bool keepsSlots = ties == TieOrder::Any;  // Each item's slot then becomes its index.
    const auto isItem = [&](unsigned i) { return hasItems && !isPadding(items[i]); };
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t inBin = places[i] & 0xFFFF;
      places[i] = counters()[places[i] >> 16] | (inBin == 0 ? kIsFirst : 0);
      if (keepsSlots && isItem(i)) items[i] = T::of(items[i].key(), (places[i] >> 16) + inBin);
    }
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if (!isItem(i)) continue;
      if (keepsSlots) {
        items_[items[i].index()] = items[i];
        neighbours_[items[i].index()] = 1;
      } else if ((places[i] & kIsFirst) != 0) {
        items_[places[i] >> 16] = items[i];
      }
    }
    __syncthreads();
    bool isMixed = false;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t start = isItem(i) ? places[i] >> 16 : 0;
      const uint32_t size = places[i] % kIsFirst;
      const W key = items[i].key();
      const W first = items_[start].key();
      const uint32_t ofTie =
          keepsSlots ? items[i].index() - start : binning.binByIndex(items[i], size);
      const uint32_t part = key == first ? ofTie : key < first ? 0 : size - 1;
      places[i] = isItem(i) ? start + part : spareCounter();
      isMixed |= isItem(i) && key != first;
    }
    if (keepsSlots) return blockScan_.sum(isMixed ? 1 : 0) == 0;
    __syncthreads();
    return false;
  }

  HIPSORT_DEVICE void scatter(const T (&items)[kPer], bool hasItems,
                              uint32_t (&places)[kPer]) const {
    // Adding its number in the bin twice gives an item's slot, above its entry of `neighbours_`.
#pragma unroll
    for (uint32_t& place : places) place = counters()[place >> 16] + (place & 0xFFFF) * 0x10100;
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if (!hasItems || isPadding(items[i])) continue;
      items_[places[i] >> 16] = items[i];
      neighbours_[places[i] >> 16] = static_cast<uint16_t>(places[i]);
    }
    __syncthreads();
  }

  // Items of other bins compare as their bins do, so the first few need no test of where they lie.
  HIPSORT_DEVICE uint32_t placeInBin(T item, uint32_t start, uint32_t end) const {
    constexpr unsigned kWindow = 4;
    uint32_t place = start;
    if (size() >= kWindow) {
      place = start = lesser(start, slots_.most - kWindow);
#pragma unroll
      for (unsigned i = 0; i < kWindow; ++i) place += items_[start + i] < item ? 1 : 0;
      start += kWindow;
    }
#pragma unroll 1
    for (; start < end; ++start) place += items_[start] < item ? 1 : 0;
    return place;
  }

  static constexpr uint32_t kMostComparisons = 20;  // Per item.
  // Warnings, in the high half of the first counter. Most of a subgroup's items share a bin, or
  // neighbours tie, so that their indices can't spread them.
  static constexpr uint32_t kIsLopsided = 1 << 16;
  static constexpr uint32_t kHasRuns = 1 << 17;

  T* items_;
  // For each slot, the high byte says how far into its bin it lies, and the low byte the bin's
  // size.
  uint16_t* neighbours_;
  BlockScan& blockScan_;
  SortTeam team_;
  Range<uint32_t> slots_{};  // The team's, from `least` to before `most`.
};

}  // namespace hipsort::gpu
