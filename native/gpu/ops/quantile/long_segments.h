// Quantiles of long segments, by Floyd and Rivest's method. Each round has two kernels:
// 1. One block takes from a sample two keys that very likely bracket the quantile.
// 2. Many blocks count the keys outside the bracket, and list the few within it.
// The next round works on that list. Once it is short, one block selects from it. A bracket misses
// about once in 100,000 times, and then one block selects from all the keys of that round.
#pragma once

#include "gpu/block/held_keys.h"
#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

inline constexpr unsigned kBracketFilterThreads = 512;
// A piece must fit the block's registers. One thread is spare, since a piece may start in the
// middle of a vector.
inline constexpr uint32_t kBracketPieceKeys = (kBracketFilterThreads - 1) * kThreadTileKeys;
// A list has room for an eighth of the one before. A bracket likely holds at most a twelfth.
inline constexpr unsigned kListShrinkLog2 = 3;
inline constexpr unsigned kLikelyListShrink = 12;
inline constexpr uint32_t kMostSamples = 8192;
inline constexpr uint32_t kMostSamplesFrom = 1 << 18;  // Fewer keys get half as many.
inline constexpr uint32_t kListEnds = 2;  // A list starts with the bracket's own two keys.

struct BracketEnds {
  uint64_t low;
  uint64_t high;
  // Whether many keys may equal an end, so that they are counted apart and not listed. Otherwise
  // keys equal to `low` count as below the bracket, and keys equal to `high` as between its ends.
  bool areTied;
};

// The search for one quantile of one segment.
struct Bracket {
  BracketEnds ends;
  // The round's keys, by how they compare with the ends.
  uint32_t below;
  uint32_t equalToLow;
  uint32_t between;
  uint32_t equalToHigh;
  uint32_t nans;
  uint32_t masked;
  uint32_t size;
  // These are known after the first round. `lower` and `upper` are the quantile's places in the
  // sorted order of this round's keys.
  Counted counted;
  uint32_t lower;
  uint32_t upper;
  bool isDone;
};

// The arguments of one round's kernels. A segment's position in the input gives the place of its
// scratch, so no kernel has to allocate that.
template <class Key>
struct BracketRound {
  QuantileJob<Key> job;
  unsigned number;
  bool isLast;
  uint32_t firstQuantile;
  uint32_t quantiles;
  // A list of at most this many keys ends its search early: one block selects from it.
  uint32_t longestList;
  unsigned slotLog2;  // No two long segments start in one stretch of 2^slotLog2 elements.
  Bracket* brackets;
  Key* lists;

  // The room in `lists` for one quantile. Its rounds' lists lie one after another there, each an
  // eighth as long as the one before.
  size_t listKeys;

  HIPSORT_DEVICE Bracket& bracketOf(size_t segment, uint32_t quantile) const {
    return brackets[(job.op.input.boundary(segment) >> slotLog2) * quantiles + quantile];
  }

  // What a round reads, for a round after the first.
  HIPSORT_DEVICE Key* listOf(unsigned round, size_t segment, uint32_t quantile) const {
    const Segments& input = job.op.input;
    size_t first = quantile * listKeys;
    for (unsigned i = 1; i < round; ++i) first += input.length >> i * kListShrinkLog2;
    return lists + first + (input.boundary(segment) >> round * kListShrinkLog2);
  }

  HIPSORT_DEVICE uint32_t capacityOf(unsigned round, size_t segment) const {
    return job.sizeOf(segment) >> round * kListShrinkLog2;
  }

  // What a round reads. A list has `size` keys.
  HIPSORT_DEVICE MaskedKeys<Key> keysOf(unsigned round, size_t segment, uint32_t quantile,
                                        uint32_t size) const {
    if (round == 0) return job.keysOf(segment);
    return {AlignedRow<Key>::of(listOf(round, segment, quantile), size, size), {}, {}};
  }
};

// A stratified sample: one key from a scattered place in each of many equal stretches. The whole
// block calls each member.
template <class Key>
class BracketSample {
  using W = Word<Key>;
  static constexpr float kDeviations = 4.2F;
  static constexpr uint32_t kSpareRanks = 8;  // For skewed counts, and to end a search sooner.

 public:
  HIPSORT_DEVICE BracketSample(const MaskedKeys<Key>& keys, RadixSelect<Key>& radixSelect)
      : radixSelect_(radixSelect) {
    const uint32_t samples = keys.size() < kMostSamplesFrom ? kMostSamples / 2 : kMostSamples;
    held_.count = samples / blockDim.x;
    const uint32_t stretch = ~0U / samples;
    uint32_t allowed = 0;
    held_.forEachIndex([&](unsigned i) {
      const uint32_t position =
          keys.row.begin + scatteredIn(keys.size(), i * blockDim.x + threadIdx.x, stretch);
      held_.keys[i] = keys.row.base[position];
      allowed |= keys.mask.allows(position) ? 1U << i : 0;
    });
    uint32_t count = 0;
    held_.forEachIndex([&](unsigned i) {
      const auto bits = static_cast<Key>(held_.keys[i]);
      held_.keys[i] = ~W{0};
      if ((allowed >> i & 1) == 0 || keys.order.isNan(bits)) return;
      held_.keys[i] = keys.order.encode(bits);
      range_ = {lesser(range_.least, held_.keys[i]), greater(range_.most, held_.keys[i])};
      ++count;
    });
    range_ = radixSelect.blockScan().unite(range_);
    count_ = radixSelect.blockScan().scan(count).total;
  }

  // Two keys that very likely bracket the quantile `share`, which is from 0 to 1. The quantile's
  // rank in the sample is binomial, so the margin is a number of standard deviations.
  HIPSORT_DEVICE BracketEnds bracket(float share) const {
    const float mean = share * static_cast<float>(count_);
    const float margin = kDeviations * __builtin_sqrtf(mean * (1 - share)) + kSpareRanks;
    BracketEnds ends{};
#pragma unroll 1
    for (unsigned end = 0; end < 2; ++end) {
      const float rank = end == 0 ? mean - margin - kSpareRanks : mean + margin + 1;
      Cutoff<Key> cutoff{end == 0 ? W{0} : W{KeyOrder<Key>::kLast}, 0};
      if (rank >= 1 && rank <= static_cast<float>(count_)) {
        const auto least = static_cast<uint32_t>(rank);
        cutoff = held_.findCutoff(radixSelect_, range_, least, least + kSpareRanks);
      }
      ends = {end == 0 ? cutoff.key : ends.low, cutoff.key,
              ends.areTied || cutoff.ties != kAllTies};
    }
    return ends;
  }

 private:
  RadixSelect<Key>& radixSelect_;
  HeldKeys<Key> held_;
  Range<W> range_{~W{0}, 0};
  uint32_t count_;
};

// Moves the search into the list that the previous round made. It gives false, and changes nothing,
// if the bracket missed or the list overflowed.
HIPSORT_DEVICE bool enterList(Bracket& bracket, uint32_t capacity) {
  const uint32_t before = bracket.below + bracket.equalToLow;
  const uint32_t size = bracket.between + kListEnds;
  if (bracket.lower < bracket.below || size > capacity ||
      bracket.upper >= before + bracket.between + bracket.equalToHigh) {
    return false;
  }
  // The list's one copy of each end stands for all keys that equal it.
  bracket.lower = lesser(greater(bracket.lower + 1, before) - before, size - 1);
  bracket.upper = lesser(greater(bracket.upper + 1, before) - before, size - 1);
  bracket.size = size;
  return true;
}

// One block's step in one search: the next bracket, or the result.
template <class Key>
HIPSORT_DEVICE void advanceSearch(const BracketRound<Key>& round, size_t segment, uint32_t quantile,
                                  RadixSelect<Key>& radixSelect) {
  using W = Word<Key>;
  const Quantiles& wanted = round.job.op.wanted;
  const uint32_t which = round.firstQuantile + quantile;
  Bracket& stored = round.bracketOf(segment, quantile);
  Bracket previous{};
  if (round.number > 0) previous = stored;
  __syncthreads();
  if (previous.isDone) return;
  if (round.number == 1) {
    previous.counted = {previous.size - previous.masked,
                        previous.size - previous.masked - previous.nans};
    const QuantilePlace place = wanted.placeOf(which, previous.counted.numbers);
    previous.lower = place.lower;
    previous.upper = place.upper;
  }
  const bool missed =
      round.number > 0 && !enterList(previous, round.capacityOf(round.number, segment));
  const MaskedKeys<Key> keys =
      round.keysOf(round.number - (missed ? 1 : 0), segment, quantile, previous.size);

  if (missed || round.isLast || (round.number > 0 && keys.size() <= round.longestList)) {
    const Range<W> range{missed ? 0 : static_cast<W>(previous.ends.low),
                         missed ? KeyOrder<Key>::kLast : static_cast<W>(previous.ends.high)};
    StripedTiles<Key> tiles(keys);
    KeyPair<Key> pair{};
    if (previous.counted.numbers > 0)
      pair = selectPair(radixSelect, tiles, range, previous.lower, previous.upper);
    if (threadIdx.x > 0) return;
    round.job.store(segment, which, previous.counted, pair);
    stored.isDone = true;
    return;
  }

  const float share = round.number == 0
                          ? static_cast<float>(wanted.fractionAt(which))
                          : static_cast<float>(previous.lower) / static_cast<float>(previous.size);
  const BracketEnds ends = BracketSample<Key>(keys, radixSelect).bracket(share);
  if (threadIdx.x > 0) return;
  stored = {ends,           0,    0, 0, 0, 0, 0, keys.size(), previous.counted, previous.lower,
            previous.upper, false};
  Key* const list = round.listOf(round.number + 1, segment, quantile);
  list[0] = static_cast<Key>(ends.low);
  list[1] = static_cast<Key>(ends.high);
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(mostSelectThreads(sizeof(Key)), 1)
    chooseBracketKernel(Launch launch, const BracketRound<Key> round, PieceQueue segments) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  const size_t listed = launch.block() / round.quantiles;
  const auto quantile = static_cast<uint32_t>(launch.block() % round.quantiles);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (round.job.hasBadOffsets() || listed >= segments.size()) return;
  advanceSearch(round, segments[listed].segment, quantile, radixSelect);
}

// One thread's keys of a piece. The whole block calls each member.
template <class Key>
class BracketFilter {
  using W = Word<Key>;

 public:
  struct Shared {
    BlockScan::Shared blockScan;
    uint32_t listedBefore;
  };

  HIPSORT_DEVICE BracketFilter(Shared& shared, const MaskedKeys<Key>& keys, uint32_t start)
      : shared_(shared),
        blockScan_(shared.blockScan),
        tile_(StripedTiles<Key>(keys).from(start)),
        size_(keys.row.end - greater(start, keys.row.begin)) {
    const uint32_t nans =
        keys.order.floatMask != 0 ? tile_.valid & ~upTo(KeyOrder<Key>::kLast - 1) : 0;
    tile_.valid ^= nans;
    counted_ = blockScan_.scan(countsOf(tile_.valid | nans, tile_.valid)).total;
  }

  HIPSORT_DEVICE void filter(Bracket& bracket, Key* list, uint32_t capacity) {
    const BracketEnds ends = bracket.ends;
    const auto low = static_cast<W>(ends.low);
    const auto high = static_cast<W>(ends.high);
    uint32_t below = upTo(low);
    uint32_t between = upTo(high) & ~below;
    uint32_t tied = 0;
    if (ends.areTied) {
      const uint32_t equalToLow = tile_.maskOf([&](W key) { return key == low; });
      const uint32_t equalToHigh = tile_.maskOf([&](W key) { return key == high; }) & between;
      below ^= equalToLow;
      between ^= equalToHigh;
      tied = blockScan_.scan(countsOf(equalToLow, equalToHigh)).total;
    }
    const Prefix<uint32_t> prefix = blockScan_.scan(countsOf(between, below));
    if (threadIdx.x == 0) {
      shared_.listedBefore = add(bracket.between, prefix.total & 0xFFFF);
      add(bracket.below, prefix.total >> 16);
      add(bracket.equalToLow, tied & 0xFFFF);
      add(bracket.equalToHigh, tied >> 16);
      add(bracket.masked, size_ - (counted_ & 0xFFFF));
      add(bracket.nans, (counted_ & 0xFFFF) - (counted_ >> 16));
    }
    __syncthreads();
    uint32_t slot = kListEnds + shared_.listedBefore + (prefix.before & 0xFFFF);
    if (between == 0 || slot + __popc(between) > capacity) return;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if ((between >> i & 1) != 0) list[slot++] = static_cast<Key>(tile_.keys[i]);
    }
  }

 private:
  // A piece's counts fit 16 bits.
  static HIPSORT_DEVICE uint32_t countsOf(uint32_t first, uint32_t second) {
    return __popc(first) | __popc(second) << 16;
  }

  static HIPSORT_DEVICE uint32_t add(uint32_t& total, uint32_t count) {
    return count > 0 ? atomicAdd(&total, count) : 0;
  }

  // A bit for each valid key that is at most `most`.
  HIPSORT_DEVICE uint32_t upTo(W most) const {
    if (tile_.valid == 0) return 0;
    uint32_t above = 0;
#pragma unroll
    for (unsigned i = kThreadTileKeys; i-- > 0;) above = pushAbove(above, tile_.keys[i], most);
    return tile_.valid & ~above;
  }

  Shared& shared_;
  BlockScan blockScan_;
  ThreadTile<Key> tile_;
  uint32_t size_;
  uint32_t counted_;  // Unmasked elements in the low half, and those not NaN in the high.
};

// A block takes one piece of a round's keys. In the first round, all quantiles share those.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kBracketFilterThreads, sizeof(Key) == 8 ? 2 : 3)
    filterBracketKernel(Launch launch, const BracketRound<Key> round, PieceQueue pieces) {
  __shared__ typename BracketFilter<Key>::Shared shared;
  const auto block = static_cast<uint32_t>(launch.block());
  const uint32_t listed = round.number == 0 ? block : block / round.quantiles;
  uint32_t quantile = round.number == 0 ? 0 : block - listed * round.quantiles;
  const uint32_t end = round.number == 0 ? round.quantiles : quantile + 1;
  vendor::awaitPreviousKernel();
  if (round.job.hasBadOffsets() || listed >= pieces.size()) return;
  const SegmentPiece piece = pieces[listed];
  uint32_t size = 0;
  if (round.number > 0) {
    const Bracket& bracket = round.bracketOf(piece.segment, quantile);
    size = bracket.isDone ? 0 : bracket.size;
  }
  MaskedKeys<Key> keys = round.keysOf(round.number, piece.segment, quantile, size);
  const uint32_t start = piece.number * kBracketPieceKeys;
  if (start >= keys.size()) return;
  // The last piece also takes the positions that the row's alignment has pushed past it.
  if (start + kBracketPieceKeys < keys.size()) keys.row.end = start + kBracketPieceKeys;

  BracketFilter<Key> filter(shared, keys, start);
#pragma unroll 1
  for (; quantile < end; ++quantile) {
    filter.filter(round.bracketOf(piece.segment, quantile),
                  vendor::keptInRegisters(round.listOf(round.number + 1, piece.segment, quantile)),
                  round.capacityOf(round.number + 1, piece.segment));
  }
}

}  // namespace hipsort::gpu
