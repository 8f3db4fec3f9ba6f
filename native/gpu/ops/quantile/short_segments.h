// Quantiles of short segments. A few lanes sort a segment's keys in their registers, with a bitonic
// network, and then read off the places.
#pragma once

#include "gpu/block/running_topk.h"
#include "gpu/ops/quantile/quantile_job.h"

namespace hipsort::gpu {

inline constexpr unsigned kTeamSortThreads = 128;

// One lane's part in sorting a segment. The whole subgroup calls each member.
template <class Key, unsigned kPer>
class TeamSort {
  using W = Word<Key>;
  using T = std::conditional_t<sizeof(Key) == 8, NarrowItem, PackedItem>;  // Compared as a word.

 public:
  explicit HIPSORT_DEVICE TeamSort(unsigned lanesLog2)
      : lanesLog2_(lanesLog2), lanes_(1U << lanesLog2), lane_(threadIdx.x & (lanes_ - 1)) {}

  // Loads the segment and counts its elements. Masked elements and unused places get the last key.
  HIPSORT_DEVICE Counted load(const QuantileJob<Key>& job, size_t first, uint32_t size) {
    uint32_t counting = 0;
    uint32_t numbers = 0;
    Key bits[kPer]{};
    if (size > 0) {
      const Key* const from = vendor::keptInRegisters(job.data() + first);
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) bits[i] = from[lesser(columnOf(i), size - 1)];
      counting = (1U << ((size + lanes_ - 1 - lane_) >> lanesLog2_)) - 1;
      if (__builtin_expect(job.op.valid.words != nullptr, 0))
        counting &= allowed(job.op.valid.words, first, size);
    }
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      keys_[i] = {(counting >> i & 1) != 0 ? job.order.encode(bits[i]) : ~W{0}};
      if (keys_[i].bits <= job.order.last) numbers |= 1U << i;
    }
    const bool lacksAny = job.op.valid.words != nullptr || (counting & ~numbers) != 0;
    if (votesOf(lacksAny) == 0) return {size, size};
    uint32_t counts = __popc(counting) | __popc(counting & numbers) << 16;
    for (unsigned mask = 1; mask < lanes_; mask *= 2) counts += shuffleXor(counts, mask);
    return {counts & 0xFFFF, counts >> 16};
  }

  // Leaves each lane with kPer consecutive keys.
  HIPSORT_DEVICE void sort() {
    sortInThread(keys_);
#pragma unroll 1
    for (unsigned run = 1; run < lanes_; run *= 2) {
      exchange<true>(2 * run - 1, run);
#pragma unroll 1
      for (unsigned gap = run / 2; gap > 0; gap /= 2) exchange<false>(gap, gap);
      sortBitonic(keys_);
    }
  }

  // The key at this place of the sorted segment, fetched from the lane that holds it.
  HIPSORT_DEVICE W keyAt(uint32_t place) const {
    return shuffleXor(ownAt<0, kPer>(place).bits, lane_ ^ place / kPer);
  }

 private:
  // Registers can't be indexed, so each bit of the place chooses between two halves.
  template <unsigned kFirst, unsigned kCount>
  HIPSORT_DEVICE T ownAt(uint32_t place) const {
    if constexpr (kCount == 1) {
      return keys_[kFirst];
    } else {
      constexpr unsigned kHalf = kCount / 2;
      return pick((place & kHalf) != 0, ownAt<kFirst + kHalf, kHalf>(place),
                  ownAt<kFirst, kHalf>(place));
    }
  }

  HIPSORT_DEVICE uint32_t columnOf(unsigned i) const { return i * lanes_ + lane_; }

  HIPSORT_DEVICE uint32_t allowed(const uint32_t* mask, size_t first, uint32_t size) const {
    const uint32_t* const words = mask + first / kMaskBits;
    uint32_t bits = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t bit = static_cast<uint32_t>(first % kMaskBits) + lesser(columnOf(i), size - 1);
      bits |= (words[bit / kMaskBits] >> bit % kMaskBits & 1) << i;
    }
    return bits;
  }

  // Of two partners, the lane that has `upperBit` keeps the greater of each pair of keys.
  template <bool kReversed>
  HIPSORT_DEVICE void exchange(unsigned partnerMask, unsigned upperBit) {
    const bool isUpper = (lane_ & upperBit) != 0;
    T others[kPer];
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      others[i] = {shuffleXor(keys_[kReversed ? kPer - 1 - i : i].bits, partnerMask)};
    }
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      keys_[i] = pick((others[i] < keys_[i]) != isUpper, others[i], keys_[i]);
    }
  }

  unsigned lanesLog2_;
  unsigned lanes_;
  unsigned lane_;
  T keys_[kPer];
};

// A subgroup takes some consecutive segments. The longest short one decides how many lanes each
// gets, and so how many are sorted at a time.
template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kTeamSortThreads)
    shortQuantilesKernel(Launch launch, uint32_t longestShort, unsigned perSubgroup,
                         const QuantileJob<Key> job) {
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const size_t first =
      (launch.block() * kTeamSortThreads + threadIdx.x) / kSubgroupLanes * perSubgroup;
  vendor::awaitPreviousKernel();
  if (first >= job.op.input.count || job.hasBadOffsets()) return;
  const auto count = static_cast<uint32_t>(lesser<size_t>(perSubgroup, job.op.input.count - first));
  auto longest = static_cast<uint32_t>(job.op.input.longest);
  if (job.op.input.offsets != nullptr) {
    const uint32_t size = job.rowOf(first + lesser(lane, count - 1)).size;
    longest = ~subgroupMin(size <= longestShort ? ~size : ~0U);
  }
  const unsigned lanesLog2 = bitWidth((greater(longest, 1U) - 1) / kPer);

#pragma unroll 1
  for (uint32_t start = 0; start < count; start += kSubgroupLanes >> lanesLog2) {
    const uint32_t number = start + (lane >> lanesLog2);
    const size_t segment = first + lesser(number, count - 1);
    const KeyRow<Key> row = job.rowOf(segment);
    const bool isShort = number < count && row.size <= longestShort;
    TeamSort<Key, kPer> team(lanesLog2);
    const Counted counted = team.load(job, row.first, isShort ? row.size : 0);
    team.sort();
#pragma unroll 1
    for (uint32_t which = 0; which < job.op.wanted.count; ++which) {
      const QuantilePlace place = job.placeOf(which, counted.numbers);
      KeyPair<Word<Key>> pair{team.keyAt(place.lower), 0};
      if (job.op.wanted.method == QuantileMethod::Linear) pair.upper = team.keyAt(place.upper);
      if (isShort && (lane & ((1U << lanesLog2) - 1)) == 0)
        job.store(segment, which, counted, place, pair);
    }
  }
}

}  // namespace hipsort::gpu
