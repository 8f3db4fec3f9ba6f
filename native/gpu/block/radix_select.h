// Radix select within one block: finds a cutoff by histograms, and lists what passes it.
#pragma once

#include <algorithm>
#include <cstddef>

#include "gpu/block/block_scan.h"
#include "gpu/block/thread_tiles.h"

namespace hipsort::gpu {

inline constexpr uint32_t kAllTies = ~0U;

// Passes every lesser key, and the first `ties` equal ones. So what passes is always a prefix of
// the stable order, and equal keys can never overflow a list.
template <class Key>
struct Cutoff {
  Word<Key> key;
  uint32_t ties;
};

// The keys from `low` to `low + span`. There are `before` lesser ones, and at most `count` of
// these.
template <class W>
struct KeyBin {
  W low;
  W span;
  uint32_t before;
  uint32_t count;
};

// Lists the `count` positions from `first` on, and gives that count. The whole block calls it.
HIPSORT_DEVICE uint32_t listConsecutive(uint32_t* list, uint32_t first, uint32_t count) {
#pragma unroll 1
  for (uint32_t slot = threadIdx.x; slot < count; slot += blockDim.x) list[slot] = first + slot;
  __syncthreads();
  return count;
}

// Lists the set bits' positions backwards from `end`, since the highest is the cheapest to find.
HIPSORT_DEVICE void appendSetBits(uint32_t* end, uint32_t first, uint32_t bits) {
#pragma unroll 1
  while (bits != 0) {
    const unsigned bit = bitWidth(bits) - 1;
    *--end = first + bit;
    bits ^= 1U << bit;
  }
}

// Every thread of the block calls each member.
template <class Key>
class RadixSelect {
  using W = Word<Key>;
  static constexpr unsigned kMostBins = 2048;

  struct Bin {
    uint32_t number;
    uint32_t before;
    uint32_t count;
  };

 public:
  struct Shared {
    BlockScan::Shared blockScan;
    Bin found;
    alignas(16) uint32_t histogram[kMostBins + kSubgroupLanes];  // Zero between passes.
  };

  // How much of that a block of this size uses: it has at most four bins a thread.
  static constexpr size_t sharedBytes(unsigned threads) {
    const size_t bins = std::min(4 * threads, unsigned{kMostBins});
    return offsetof(Shared, histogram) + (bins + kSubgroupLanes) * sizeof(uint32_t);
  }

  explicit HIPSORT_DEVICE RadixSelect(Shared& shared)
      : shared_(shared),
        blockScan_(shared.blockScan),
        bins_(lesser(4 * blockDim.x, unsigned{kMostBins})) {
    if (ownsBins()) ownBins() = make_uint4(0, 0, 0, 0);
  }

  HIPSORT_DEVICE BlockScan& blockScan() { return blockScan_; }

  template <class Tiles>
  HIPSORT_DEVICE uint32_t countKeys(Tiles& tiles) {
    uint32_t count = 0;
    tiles.sweep([&](const ThreadTile<Key>& tile) { count += __popc(tile.valid); });
    return blockScan_.scan(count).total;
  }

  // Finds a cutoff that at least k and at most `most` keys pass. At least k keys must be at or
  // below `ceiling`.
  template <class Tiles>
  HIPSORT_DEVICE Cutoff<Key> findCutoff(Tiles& tiles, W ceiling, uint32_t k, uint32_t most) {
    const Range<W> range = rangeOf(tiles, k);
    return narrowTiles(tiles, {range.least, lesser(range.most, ceiling)}, k, most);
  }

  // The same, given a range that starts at or below the least key and holds at least k.
  template <class Tiles>
  HIPSORT_DEVICE Cutoff<Key> narrowTiles(Tiles& tiles, Range<W> range, uint32_t k, uint32_t most) {
    return narrow(range, k, most, [&](const auto& count) {
      tiles.sweep([&](const ThreadTile<Key>& tile) {
#pragma unroll
        for (const W key : tile.keys) count(key);
      });
    });
  }

  // The same, for keys that are not in tiles.
  template <class ForEachKey>
  HIPSORT_DEVICE Cutoff<Key> narrow(Range<W> range, uint32_t k, uint32_t most,
                                    const ForEachKey& forEachKey) {
    KeyBin<W> bin{range.least, range.most - range.least, 0, 0};
    while (bin.span > 0) {
      // Counting from the bin's start spares a register, which AMD's largest kernels lack.
      bin = refine({bin.low, bin.span, 0, 0}, k, forEachKey);
      k -= bin.before;
      most -= bin.before;
      if (bin.count <= most) return {bin.low + bin.span, kAllTies};
    }
    return {bin.low, k};
  }

  // Splits a bin by one histogram, and gives the part that holds the k-th least of all keys.
  template <class ForEachKey>
  HIPSORT_DEVICE KeyBin<W> refine(KeyBin<W> bin, uint32_t k, const ForEachKey& forEachKey) {
    unsigned shift = bitWidth(bin.span) - lesser(bitWidth(bin.span), bitWidth(bins_ - 1));
    if (static_cast<uint32_t>(bin.span >> shift) >= bins_) ++shift;
    // Keys outside the bin can only swell its last part or later ones, which is harmless, and
    // cheaper than a branch for each.
    const unsigned spare = bins_ + threadIdx.x % kSubgroupLanes;
    forEachKey([&](W key) {
      atomicAdd(&shared_.histogram[lesser<W>((key - bin.low) >> shift, spare)], 1U);
    });
    const Bin part = findBin(k - bin.before);
    const W skipped = W{part.number} << shift;
    return {bin.low + skipped, lesser<W>(bin.span - skipped, (W{1} << shift) - 1),
            bin.before + part.before, part.count};
  }

  // Lists the positions that pass, in order, and counts them. If they are more than `capacity`, the
  // count is only known to be above that, and the list is useless. A lender may change the keys
  // after the cutoff was found, so callers must stay in bounds with any count.
  template <class Tiles>
  HIPSORT_DEVICE uint32_t collect(Tiles& tiles, Cutoff<Key> cutoff, uint32_t* list,
                                  uint32_t capacity) {
    // Several rounds are compared before their scans, so that some waves load while others work.
    constexpr uint32_t kRounds = 64 / kThreadTileKeys;
    uint32_t lesserSoFar = 0;
    uint32_t tiesSoFar = 0;
    for (uint32_t start = 0; start < tiles.count();) {
      const uint32_t end = lesser(start + kRounds * blockDim.x, tiles.count());
      uint64_t passingByRound = 0;
      uint64_t tiedByRound = 0;
#pragma unroll 1
      for (uint32_t number = start + threadIdx.x, shift = 0; number < end;
           number += blockDim.x, shift += kThreadTileKeys) {
        const ThreadTile<Key>& tile = tiles[number];
        passingByRound |= uint64_t{tile.maskOf([&](W key) { return key <= cutoff.key; })} << shift;
        if (cutoff.ties == kAllTies) continue;
        tiedByRound |= uint64_t{tile.maskOf([&](W key) { return key == cutoff.key; })} << shift;
      }
#pragma unroll 1
      for (; start < end; start += blockDim.x, passingByRound >>= kThreadTileKeys,
                          tiedByRound >>= kThreadTileKeys) {
        const auto tied = static_cast<uint32_t>(tiedByRound & kWholeThreadTile);
        auto passing = static_cast<uint32_t>(passingByRound & kWholeThreadTile);
        const uint32_t first = tiles.firstOf(start + threadIdx.x);
        // A round has at most 2^14 keys, so one scan counts both kinds.
        const auto prefix = blockScan_.scan<uint32_t>(__popc(passing ^ tied) | __popc(tied) << 16);
        const uint32_t tiesBefore = lesser(tiesSoFar + (prefix.before >> 16), cutoff.ties);
        const uint32_t slot = lesserSoFar + (prefix.before & 0xFFFF) + tiesBefore;
        passing ^= bitsAfter(tied, cutoff.ties - tiesBefore);
        const uint32_t count = __popc(passing);
        if (slot + count <= capacity) appendSetBits(list + slot + count, first, passing);
        lesserSoFar += prefix.total & 0xFFFF;
        tiesSoFar += prefix.total >> 16;
      }
    }
    __syncthreads();
    return lesserSoFar + lesser(tiesSoFar, cutoff.ties);
  }

 private:
  // All but the lowest `count` set bits.
  static HIPSORT_DEVICE uint32_t bitsAfter(uint32_t bits, uint32_t count) {
    if (static_cast<uint32_t>(__popc(bits)) <= count) return 0;
#pragma unroll 1
    for (; count > 0; --count) bits &= bits - 1;
    return bits;
  }

  // A range that holds the k least keys. With that many tiles, it can end at the greatest of
  // their least keys, which is narrow enough for one histogram to settle most searches.
  template <class Tiles>
  HIPSORT_DEVICE Range<W> rangeOf(Tiles& tiles, uint32_t k) {
    const bool byTile = tiles.hasWholeTiles(k);
    Range<W> range{~W{0}, 0};
    tiles.sweep([&](const ThreadTile<Key>& tile) {
      const W least = tile.least();
      range.least = lesser(range.least, least);
      if (byTile) {
        if (tile.valid == kWholeThreadTile) range.most = greater(range.most, least);
      } else {
        range.most = greater(range.most, tile.greatest());
      }
    });
    return blockScan_.unite(range);
  }

  // A thread owns four bins.
  HIPSORT_DEVICE bool ownsBins() const { return 4 * threadIdx.x < bins_; }
  HIPSORT_DEVICE uint4& ownBins() {
    return reinterpret_cast<uint4*>(shared_.histogram)[threadIdx.x];
  }

  // The bin that holds the key of this rank, from 1. Clears the histogram.
  HIPSORT_DEVICE Bin findBin(uint32_t rank) {
    __syncthreads();
    uint4 own = make_uint4(0, 0, 0, 0);
    if (ownsBins()) {
      own = ownBins();
      ownBins() = make_uint4(0, 0, 0, 0);
    }
    const uint32_t sum = own.x + own.y + own.z + own.w;
    uint32_t before = blockScan_.scan(sum).before;
    if (before < rank && rank <= before + sum) {
      const uint32_t counts[] = {own.x, own.y, own.z, own.w};
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        if (before < rank) shared_.found = {4 * threadIdx.x + i, before, counts[i]};
        before += counts[i];
      }
    }
    __syncthreads();
    return shared_.found;
  }

  Shared& shared_;
  BlockScan blockScan_;
  unsigned bins_;
};

}  // namespace hipsort::gpu
