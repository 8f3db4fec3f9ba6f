// Sorts items that a team of threads holds in registers, in time linear in their number. It
// interpolates each item into one of as many bins as there are items, and then ranks it among the
// few of its own bin. If the bins are too crowded for that, it declines, and the caller merges.
#pragma once

#include "common/key_order.h"
#include "gpu/block/block_scan.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// Consecutive threads of a block that sort one row, segment or bucket.
struct SortTeam {
  uint32_t thread;  // From `threads` on, the thread takes no part.
  uint32_t threads;

  HIPSORT_DEVICE bool takesPart() const { return thread < threads; }
  HIPSORT_DEVICE uint32_t firstThread() const { return threadIdx.x - thread; }
};

// Maps items to bins, so that a lesser item never has a later bin. Floats of a wide range are
// interpolated by value, since their keys grow with its logarithm. Otherwise the key is, with the
// index as its fraction, which spreads out the ties of a narrow range.
template <class Key>
class Interpolation {
  using W = Word<Key>;

 public:
  Interpolation() = default;

  HIPSORT_DEVICE Interpolation(KeyOrder<Key> order, Range<W> keys, Range<uint32_t> indices,
                               uint32_t bins)
      : leastKey_(keys.least), leastIndex_(indices.least) {
    // Half a bin is left for rounding errors.
    const float lastBin = static_cast<float>(bins) - 0.5F;
    const W span = keys.most - keys.least;
    if constexpr (sizeof(Key) > 1) {
      const W binade = order.infinity & (W{0} - order.infinity);
      if (order.floatMask != 0 && span / 2 > binade) {
        if constexpr (sizeof(Key) == 2) isFloat16_ = binade == 1U << 10;
        if constexpr (sizeof(Key) == 8) {
          const uint32_t largest = greater(magnitudeOf(keys.least), magnitudeOf(keys.most));
          exponentShift_ = largest - lesser(largest, 200U << 20);
        }
        leastValue_ = valueOf(keys.least);
        const float valueSpan = valueOf(keys.most) - leastValue_;
        byValue_ = valueSpan > 1e-30F && valueSpan < 1e37F;  // False with infinities and NaN.
        if (byValue_) valueScale_ = vendor::roughQuotient(lastBin, valueSpan);
        if (byValue_) return;
      }
    }
    spanBits_ = bitWidth(span);
    const auto indexSpan = static_cast<float>(indices.most - indices.least);
    indexScale_ = static_cast<uint32_t>(vendor::roughQuotient(0x0.FFFFp32F, indexSpan + 1));
    const auto farthest = static_cast<float>(placeOf(span, ~0U));
    placeScale_ = static_cast<uint32_t>(vendor::roughQuotient(lastBin * 0x1p32F, farthest));
  }

  // Calls use(binOf) with the cheapest function from an item to its bin.
  template <class Use>
  HIPSORT_DEVICE void with(const Use& use) const {
    if (sizeof(Key) > 1 && byValue_) {
      use([&](Item<Key> item) {
        return vendor::truncated((valueOf(item.key()) - leastValue_) * valueScale_);
      });
    } else {
      use([&](Item<Key> item) {
        const uint32_t place =
            placeOf(item.key() - leastKey_, (item.index() - leastIndex_) * indexScale_);
        return static_cast<uint32_t>(uint64_t{place} * placeScale_ >> 32);
      });
    }
  }

 private:
  // The top 32 bits of the fixed-point number `whole`.`fraction`.
  HIPSORT_DEVICE uint32_t placeOf(W whole, uint32_t fraction) const {
    if (sizeof(Key) == 8 && spanBits_ > 32) return static_cast<uint32_t>(whole >> (spanBits_ - 32));
    return static_cast<uint32_t>((uint64_t{whole} << 32 | fraction) >> spanBits_);
  }

  // The top 32 bits of a key, read as those of an ascending float, without the sign.
  static HIPSORT_DEVICE uint32_t topOf(W key) {
    return static_cast<uint32_t>(key << 8 * (sizeof(W) - sizeof(Key)) >> (8 * sizeof(W) - 32));
  }
  static HIPSORT_DEVICE uint32_t magnitudeOf(W key) {
    return ~(topOf(key) ^ static_cast<uint32_t>(static_cast<int32_t>(topOf(key)) >> 31)) & ~kSign;
  }

  // Rises with the key in either direction: a descending key reads as the negated float.
  HIPSORT_DEVICE float valueOf(W key) const {
    const uint32_t sign = ~topOf(key) & kSign;
    const uint32_t magnitude = magnitudeOf(key);
    if constexpr (sizeof(Key) == 8) {
      // Scaled into a float's range with integers, since float64 arithmetic is slow on RDNA.
      return __uint_as_float(sign | (magnitude - lesser(magnitude, exponentShift_)) << 3);
    }
    if (sizeof(Key) == 2 && isFloat16_) {
      return vendor::widenFloat16(static_cast<uint16_t>((sign | magnitude) >> 16));
    }
    return __uint_as_float(sign | magnitude);
  }

  static constexpr uint32_t kSign = 1U << 31;

  bool byValue_ = false;
  bool isFloat16_ = false;
  uint32_t exponentShift_ = 0;
  float leastValue_ = 0;
  float valueScale_ = 0;

  W leastKey_ = 0;
  uint32_t leastIndex_ = 0;
  unsigned spanBits_ = 0;
  uint32_t indexScale_ = 0;
  uint32_t placeScale_ = 0;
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
    const Range<W> keys = findRange(items, hasItems);
    if (team_.takesPart()) interpolation_ = {order, keys, indices, team_.threads * kPer};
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
    interpolation_.with([&](const auto& binOf) {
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
  // The counters and the threads' ranges lie where the items go later.
  HIPSORT_DEVICE uint32_t* counters() const { return reinterpret_cast<uint32_t*>(items_); }
  HIPSORT_DEVICE Range<W>* ranges() const {
    return reinterpret_cast<Range<W>*>(counters() + blockDim.x * kPer);
  }

  HIPSORT_DEVICE uint32_t firstBin() const { return team_.firstThread() * kPer; }

  static HIPSORT_DEVICE Range<W> joined(Range<W> a, Range<W> b) {
    return {lesser(a.least, b.least), greater(a.most, b.most)};
  }

  // Of the team's keys. A team may start and end anywhere in a subgroup.
  HIPSORT_DEVICE Range<W> findRange(const T (&items)[kPer], bool hasItems) const {
    Range<W> range{~W{0}, 0};
    if (hasItems) {
#pragma unroll
      for (const T& item : items)
        range = joined(range, {item.key(), isPadding(item) ? 0 : item.key()});
    }
    const uint32_t before = lesser<uint32_t>(team_.thread, threadIdx.x % kSubgroupLanes);
#pragma unroll
    for (unsigned distance = 1; distance < kSubgroupLanes; distance *= 2) {
      const Range<W> earlier{shuffleUp(range.least, distance), shuffleUp(range.most, distance)};
      if (distance <= before) range = joined(range, earlier);
    }
    ranges()[threadIdx.x] = range;
    __syncthreads();
    if (!team_.takesPart()) return range;
    // The team's last lane in each subgroup has the range of that part.
    const uint32_t last = team_.firstThread() + team_.threads - 1;
    range = ranges()[last];
#pragma unroll 1
    for (uint32_t lane = team_.firstThread() | (kSubgroupLanes - 1); lane < last;
         lane += kSubgroupLanes) {
      range = joined(range, ranges()[lane]);
    }
    return range;
  }

  // A counter after the ranges, which takes the thread's padding. That is cheaper than a branch.
  static HIPSORT_DEVICE uint32_t spareCounter() {
    return blockDim.x * (kPer + sizeof(Range<W>) / sizeof(uint32_t)) + threadIdx.x;
  }

  HIPSORT_DEVICE void findBins(const T (&items)[kPer], uint32_t (&bins)[kPer]) const {
    interpolation_.with([&](const auto& binOf) {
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
  Interpolation<Key> interpolation_;
};

}  // namespace hipsort::gpu
