// Counts the keys outside a bracket, and lists those within it. A block takes one chunk of a
// round's keys, for one quantile.
#pragma once

#include "gpu/ops/quantile/bracket.h"

namespace hipsort::gpu {

inline constexpr unsigned kFilterThreads = 256;
inline constexpr unsigned kFiltersPerUnit = 4;

// One thread's work. It keeps what it will list in its own column of shared memory, which costs far
// less than finding each key's slot. The whole block calls each member.
template <class Key>
class BracketFilter {
  using W = Word<Key>;
  static constexpr unsigned kColumnKeys = 120 / sizeof(W);

 public:
  struct Shared {
    W columns[kColumnKeys * kFilterThreads];
    uint32_t counts[kBracketCounts];
    uint32_t listedBefore;
  };

  // `list` is all the room for the next round's keys. The shared counts must be zero.
  HIPSORT_DEVICE BracketFilter(Shared& shared, Bracket& bracket, const KeyRow<Key>& list)
      : shared_(shared),
        bracket_(bracket),
        list_(list),
        low_(static_cast<W>(bracket.ends[0].key)),
        high_(static_cast<W>(bracket.ends[1].key)),
        isTied_(bracket.ends[0].isTied | bracket.ends[1].isTied),
        firstListed_(low_ + (isTied_ ? 1 : 0)),
        listedSpan_(greater<W>(high_ + (isTied_ ? 0 : 1), firstListed_) - firstListed_) {}

  template <class Tile>
  HIPSORT_DEVICE void filter(const Tile& tile, bool isMasked) {
    if (votesOf(keptCount() + KeyRow<Key>::kStreamedKeys >= kColumnKeys) != 0) {
      const uint32_t count = subgroupSum(keptCount());
      write(isFirstLane() ? atomicAdd(&bracket_.counts[kListed], count) : 0);
    }
    tile.forEachIndex([&](unsigned i) {
      const W distance = tile.keys[i] - firstListed_;
      counts_[kBeforeListed] += tile.keys[i] < firstListed_ ? 1 : 0;
      if (distance < listedSpan_) {
        *next_ = distance;
        next_ += kFilterThreads;
      }
    });
    if (isTied_) {
      tile.forEachIndex([&](unsigned i) {
        counts_[kEqualToLow] += tile.keys[i] == low_ ? 1 : 0;
        counts_[kEqualToHigh] += tile.keys[i] == high_ ? 1 : 0;
      });
    }
    if (isMasked) counts_[kMasked] += __popc(tile.present() ^ tile.valid);
    if (tile.range.most > list_.order.last)
      counts_[kNans] += __popc(tile.maskOf([&](W key) { return key > list_.order.last; }));
  }

  // Adds up in the block first, since all blocks share the bracket's counts.
  HIPSORT_DEVICE void finish() {
    if (low_ == high_) counts_[kEqualToHigh] = 0;
    const uint32_t beforeSubgroup = addInBlock(kListed, keptCount());
#pragma unroll
    for (unsigned i = kBeforeListed; i < kBracketCounts; ++i) addInBlock(i, counts_[i]);
    __syncthreads();
    if (threadIdx.x < kBracketCounts) {
      const uint32_t count = shared_.counts[threadIdx.x];
      const uint32_t before = count > 0 ? atomicAdd(&bracket_.counts[threadIdx.x], count) : 0;
      if (threadIdx.x == kListed) shared_.listedBefore = before;
    }
    __syncthreads();
    write(shared_.listedBefore + beforeSubgroup);
  }

 private:
  static HIPSORT_DEVICE bool isFirstLane() { return threadIdx.x % kSubgroupLanes == 0; }

  HIPSORT_DEVICE uint32_t keptCount() const { return (next_ - shared_.columns) / kFilterThreads; }

  // The first lane learns what was there before.
  HIPSORT_DEVICE uint32_t addInBlock(unsigned which, uint32_t own) {
    const uint32_t count = subgroupSum(own);
    return isFirstLane() && count > 0 ? atomicAdd(&shared_.counts[which], count) : 0;
  }

  // Empties the subgroup's columns into the list, side by side, after the first lane's `before`.
  HIPSORT_DEVICE void write(uint32_t before) {
    Key* const list = vendor::keptInRegisters(const_cast<Key*>(list_.array));
    uint32_t first = kBracketEnds + vendor::shuffleFrom(before, 0);
#pragma unroll 1
    for (const W* at = shared_.columns + threadIdx.x;; at += kFilterThreads) {
      const uint32_t writing = votesOf(at < next_);
      if (writing == 0) break;
      const uint32_t slot = first + __popc(writing & lowBits(threadIdx.x % kSubgroupLanes));
      if (at < next_ && slot < list_.size) list[slot] = list_.order.decode(*at + firstListed_);
      first += __popc(writing);
    }
    next_ = shared_.columns + threadIdx.x;
  }

  Shared& shared_;
  Bracket& bracket_;
  KeyRow<Key> list_;
  W low_;
  W high_;
  bool isTied_;
  W firstListed_;
  W listedSpan_;
  W* next_ = shared_.columns + threadIdx.x;
  uint32_t counts_[kBracketCounts] = {};
};

// Neighbouring blocks share a chunk of the input, so that most find it in the cache.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kFilterThreads, kFiltersPerUnit)
    filterBracketKernel(Launch launch, const BracketRound<Key> round, ChunkQueue chunks,
                        uint32_t chunkKeys) {
  __shared__ typename BracketFilter<Key>::Shared shared;
  const uint32_t listed = static_cast<uint32_t>(launch.block()) / round.quantiles;
  const uint32_t quantile = static_cast<uint32_t>(launch.block()) - listed * round.quantiles;
  vendor::letNextKernelStart();
  if (round.job.hasBadOffsets() || listed >= chunks.size()) return vendor::awaitPreviousKernel();
  const SegmentPiece chunk = chunks[listed];
  const uint32_t start = chunk.number * chunkKeys;
  KeyRow<Key> row = round.rowOf(round.number, chunk.segment, quantile);
  const KeyRow<Key> list = round.rowOf(round.number + 1, chunk.segment, quantile);
  Bracket& bracket = round.bracketOf(round.number, chunk.segment, quantile);
  if (threadIdx.x < kBracketCounts) shared.counts[threadIdx.x] = 0;
  __syncthreads();

  vendor::awaitPreviousKernel();
  BracketFilter<Key> filter(shared, bracket, list);
  row.size = bracket.search.size;
  if (bracket.search.isDone != 0 || start >= row.size) return;
  row.slice(start, chunkKeys).forEachTile([&](const auto& tile) {
    filter.filter(tile, row.isMasked());
  });
  filter.finish();
}

}  // namespace hipsort::gpu
