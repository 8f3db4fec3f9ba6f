// Quantiles of long segments with keys of up to 16 bits, by a radix select across blocks. One read
// counts the high digits. A second counts the low digits under each high digit that has a wanted
// place, so all quantiles share both reads. A key of 8 bits has only a high digit.
#pragma once

#include "gpu/block/last_block.h"
#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

inline constexpr unsigned kDigitThreads = 256;

template <class Key>
struct DigitSelect {
  static constexpr unsigned kLowBits = sizeof(Key) == 2 ? 6 : 0;
  static constexpr unsigned kLowDigits = 1 << kLowBits;
  static constexpr unsigned kHighDigits = 1 << (8 * sizeof(Key) - kLowBits);
  // A segment's counters are those of the high digits, that of the masked keys, that of the keys
  // that the last read has finished, and then those of the low digits for each place.
  static constexpr unsigned kMaskedAt = kHighDigits;
  static constexpr unsigned kFinishedAt = kHighDigits + 1;
  static constexpr unsigned kLowAt = kHighDigits + 2;
  static constexpr unsigned kMostPlaces = 2 * SelectQuantiles::kMostQuantiles;

  uint32_t* counters;
  uint32_t places;    // Two for each quantile.
  unsigned slotLog2;  // No two long segments start in one stretch of 2^slotLog2 elements.
  QuantileJob<Key> job;

  static HIPSORT_PORTABLE size_t countersFor(size_t places) { return kLowAt + places * kLowDigits; }

  HIPSORT_DEVICE uint32_t* countersOf(size_t segment) const {
    const bool isRow = job.op.input.offsets == nullptr;
    return counters +
           (isRow ? segment : job.rowOf(segment).first >> slotLog2) * countersFor(places);
  }
};

// Finds the high digit of each wanted place. The whole block makes it, and a thread whose number is
// that of a place learns its digit.
template <class Key>
struct WantedDigits {
  using Select = DigitSelect<Key>;
  static constexpr unsigned kPerThread = Select::kHighDigits / kDigitThreads;

  struct Shared {
    BlockScan::Shared blockScan;
    uint32_t before[Select::kHighDigits];
    // For each digit, one more than the number of the last place that has it, or else zero. Those
    // places share that one's counters.
    uint32_t owners[Select::kHighDigits];
    uint32_t least;  // Of the wanted digits.
    uint32_t most;
  };

  Counted counted;
  QuantilePlace place{};
  uint32_t digit = 0;
  uint32_t rank = 0;  // Among the keys with that digit.

  HIPSORT_DEVICE WantedDigits(Shared& shared, const Select& select, size_t segment) {
    const uint32_t* const counters = select.countersOf(segment);
    const uint32_t firstDigit = threadIdx.x * kPerThread;
    const uint32_t length = select.job.rowOf(segment).size - counters[Select::kMaskedAt];
    uint32_t own[kPerThread];
    uint32_t sum = 0;
#pragma unroll
    for (unsigned i = 0; i < kPerThread; ++i) sum += own[i] = counters[firstDigit + i];
    Prefix<uint32_t> prefix = BlockScan(shared.blockScan).scan(sum);
#pragma unroll
    for (unsigned i = 0; i < kPerThread; ++i) {
      shared.before[firstDigit + i] = prefix.before;
      shared.owners[firstDigit + i] = 0;
      prefix.before += own[i];
    }
    if (threadIdx.x == 0) {
      shared.least = ~0U;
      shared.most = 0;
    }
    counted = {length, prefix.total};
    __syncthreads();

    if (threadIdx.x < select.places) {
      place = select.job.placeOf(threadIdx.x / 2, counted.numbers);
      rank = threadIdx.x % 2 == 0 ? place.lower : place.upper;
      for (unsigned step = Select::kHighDigits / 2; step > 0; step /= 2) {
        if (shared.before[digit + step] <= rank) digit += step;
      }
      rank -= shared.before[digit];
      atomicMax(&shared.owners[digit], threadIdx.x + 1);
      atomicMin(&shared.least, digit);
      atomicMax(&shared.most, digit);
    }
    __syncthreads();
  }

  // Once the low digits are counted. A subgroup finds each place's, and thus its whole key.
  HIPSORT_DEVICE void storeQuantiles(Shared& shared, const Select& select, size_t segment) const {
    uint32_t key = digit << Select::kLowBits;
    if constexpr (Select::kLowBits > 0) {
      static_assert(Select::kLowDigits == 2 * kSubgroupLanes &&
                    Select::kMostPlaces <= kSubgroupLanes);
      if (threadIdx.x >= kSubgroupLanes) return;
      const uint32_t owner = shared.owners[digit] - 1;
      const uint32_t* const lows = select.countersOf(segment) + Select::kLowAt + 2 * threadIdx.x;
#pragma unroll 1
      for (unsigned number = 0; number < select.places; ++number) {
        const uint32_t* const own = lows + vendor::shuffleFrom(owner, number) * Select::kLowDigits;
        const uint32_t second = own[1];
        const uint32_t through =
            subgroupScan(own[0] + second, [](uint32_t a, uint32_t b) { return a + b; });
        const uint32_t wanted = vendor::shuffleFrom(rank, number);
        const uint32_t low =
            subgroupSum((through - second <= wanted ? 1U : 0U) + (through <= wanted ? 1U : 0U));
        if (threadIdx.x == number) key += low;
      }
    }
    const KeyPair<uint32_t> pair{key, shuffleXor(key, 1)};
    if (threadIdx.x < select.places && threadIdx.x % 2 == 0)
      select.job.store(segment, threadIdx.x / 2, counted, place, pair);
  }
};

// A block counts one chunk. In the last read, the last of a segment's blocks stores its quantiles.
template <class Key, bool IsHigh>
__global__ void __launch_bounds__(kDigitThreads)
    countQuantileDigitsKernel(Launch launch, const DigitSelect<Key> select, ChunkQueue chunks,
                              uint32_t chunkKeys) {
  using Select = DigitSelect<Key>;
  // A spare counter follows those that are used.
  __shared__ uint32_t
      counts[(IsHigh ? Select::kLowAt : Select::kMostPlaces * Select::kLowDigits) + 1];
  const uint32_t used = IsHigh ? Select::kLowAt : select.places * Select::kLowDigits;
  for (uint32_t i = threadIdx.x; i <= used; i += kDigitThreads) counts[i] = 0;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (select.job.hasBadOffsets() || launch.block() >= chunks.size()) return;
  const SegmentPiece chunk = chunks[launch.block()];
  const KeyRow<Key> row =
      select.job.rowOf(chunk.segment).slice(chunk.number * chunkKeys, chunkKeys);

  uint32_t* const totals = select.countersOf(chunk.segment);
  const auto addCounts = [&](unsigned at) {
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < used; i += kDigitThreads) {
      if (counts[i] != 0) atomicAdd(&totals[at + i], counts[i]);
    }
  };
  const auto isLast = [&] {
    return finishesLast(totals + Select::kFinishedAt, row.size,
                        select.job.rowOf(chunk.segment).size);
  };
  __shared__ typename WantedDigits<Key>::Shared shared;

  if constexpr (IsHigh) {
    __syncthreads();
    uint32_t masked = 0;
    row.forEachTile([&](const auto& tile) {
      masked += __popc(tile.present() ^ tile.valid);
      tile.forEachIndex([&](unsigned i) {
        const uint32_t key = tile.keys[i];
        atomicAdd(&counts[key <= row.order.last ? key >> Select::kLowBits : used], 1U);
      });
    });
    if (masked > 0) atomicAdd(&counts[Select::kMaskedAt], masked);
    addCounts(0);
    if constexpr (Select::kLowBits == 0) {
      if (isLast())
        WantedDigits<Key>(shared, select, chunk.segment)
            .storeQuantiles(shared, select, chunk.segment);
    }
  } else {
    const WantedDigits<Key> wanted(shared, select, chunk.segment);
    // Most keys lie outside the wanted digits, and that is quicker to see than their owner.
    const uint32_t least = shared.least << Select::kLowBits;
    const uint32_t span = ((shared.most + 1) << Select::kLowBits) - least;
    row.forEachTile([&](const auto& tile) {
      tile.forEachIndex([&](unsigned i) {
        const uint32_t key = tile.keys[i];
        if (key - least >= span) return;
        const uint32_t owner = shared.owners[key >> Select::kLowBits];
        if (owner > 0)
          atomicAdd(&counts[(owner - 1) * Select::kLowDigits + key % Select::kLowDigits], 1U);
      });
    });
    addCounts(Select::kLowAt);
    if (isLast()) wanted.storeQuantiles(shared, select, chunk.segment);
  }
}

}  // namespace hipsort::gpu
