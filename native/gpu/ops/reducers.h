// A reducer turns each element into a Partial, and joins those. The order of the joins is fixed by
// the array's place and the device alone, so float sums repeat bit for bit.
#pragma once

#include <type_traits>

#include "gpu/block/aligned_row.h"
#include "gpu/block/block_scan.h"
#include "gpu/vendor/instructions.h"
#include "ops/sums.h"

namespace hipsort::gpu {

template <class Sum>
struct Addition {
  using Monoid = Addition;
  using Partial = Sum;

  static HIPSORT_DEVICE Partial none() { return {}; }
  static HIPSORT_DEVICE Partial join(Partial a, Partial b) { return a + b; }
};

template <class T>
struct Minimum {
  using Monoid = Minimum;
  using Partial = T;

  static HIPSORT_DEVICE Partial none() { return Partial::last(); }
  static HIPSORT_DEVICE Partial join(Partial a, Partial b) {
    // As one number, a wide item takes fewer instructions to compare.
    const auto numberOf = [](T item) { return __uint128_t{item.key()} << 32 | item.index(); };
    return pick(std::is_same_v<T, WideItem> ? numberOf(b) < numberOf(a) : b < a, b, a);
  }
};

template <class Terms>
HIPSORT_DEVICE typename Terms::Sum termOf(const Terms& terms, typename Terms::Bits bits) {
  return terms(bits);
}

HIPSORT_DEVICE uint64_t termOf(const IntegerTerms<uint64_t>& /*terms*/, uint64_t bits) {
  return bits;
}

// Three instructions, where the portable way takes seven.
HIPSORT_DEVICE double termOf(const HalfTerms& terms, uint16_t bits) {
  const float asFloat16 = vendor::widenFloat16(bits);
  return terms.format.shift == 16 ? __uint_as_float(uint32_t{bits} << 16) : asFloat16;
}

template <class Terms>
struct SumReducer : Addition<typename Terms::Sum> {
  using Bits = typename Terms::Bits;

  Terms terms;

  HIPSORT_DEVICE typename Terms::Sum of(Bits bits, uint32_t /*index*/) const {
    return termOf(terms, bits);
  }
};

template <class Key>
struct BestReducer : Minimum<Item<Key>> {
  using Bits = Key;

  KeyOrder<Key> order;

  HIPSORT_DEVICE Item<Key> of(Bits bits, uint32_t index) const {
    return Item<Key>::of(order.encode(bits), index);
  }

  // Within a vector the first of equal keys comes first, so no indices need comparing.
  HIPSORT_DEVICE Item<Key> ofVector(Vector<Key> vector, uint32_t index) const {
    const auto keyAt = [&](unsigned i) -> Word<Key> {
      // No float has 8 bits.
      return sizeof(Key) == 1 ? vector[i] ^ order.flip : order.encode(vector[i]);
    };
    Word<Key> best = ~Word<Key>{0};
    uint32_t place = 0;
#pragma unroll
    for (unsigned i = 0; i < Vector<Key>::kElements; ++i) {
      // A narrow key and its place fit one word.
      const Word<Key> key = sizeof(Key) <= 2 ? keyAt(i) << 16 | i : keyAt(i);
      place = key < best ? i : place;
      best = lesser(best, key);
    }
    if constexpr (sizeof(Key) <= 2) return Item<Key>::of(best >> 16, index + (best & 0xFFFF));
    return Item<Key>::of(best, index + place);
  }
};

template <class Reducer>
concept JoinsWholeVectors = requires(Reducer reducer) { reducer.ofVector({}, 0); };

inline constexpr unsigned kReduceThreads = 256;

HIPSORT_DEVICE double shuffleUp(double value, unsigned distance) {
  const uint64_t bits = shuffleUp(__builtin_bit_cast(uint64_t, value), distance);
  return __builtin_bit_cast(double, bits);
}

HIPSORT_DEVICE WideSum shuffleUp(WideSum sum, unsigned distance) {
  return {shuffleUp(sum.wrapped, distance),
          static_cast<int64_t>(shuffleUp(static_cast<uint64_t>(sum.uppers), distance))};
}

HIPSORT_DEVICE NarrowItem shuffleUp(NarrowItem item, unsigned distance) {
  return {shuffleUp(item.bits, distance)};
}

HIPSORT_DEVICE WideItem shuffleUp(WideItem item, unsigned distance) {
  return WideItem::of(shuffleUp(item.key(), distance), shuffleUp(item.index(), distance));
}

// For consecutive elements: whether a segment ends among them, and the Partial of those after the
// last such end.
template <class Reducer>
struct SegmentedPartial {
  typename Reducer::Partial open;
  uint32_t closes;

  HIPSORT_DEVICE SegmentedPartial then(SegmentedPartial later) const {
    if (later.closes == 0) later.open = Reducer::join(open, later.open);
    return {later.open, closes | later.closes};
  }
};

template <class Reducer>
HIPSORT_DEVICE SegmentedPartial<Reducer> shuffleUp(SegmentedPartial<Reducer> run,
                                                   unsigned distance) {
  return {shuffleUp(run.open, distance), shuffleUp(run.closes, distance)};
}

// Joins the threads' partials in order, after `start`. The whole block calls it.
template <class Reducer>
HIPSORT_DEVICE Prefix<SegmentedPartial<Reducer>> segmentedScan(SegmentedPartial<Reducer> start,
                                                               SegmentedPartial<Reducer> own) {
  __shared__ SegmentedPartial<Reducer> ofSubgroups[kReduceThreads / kSubgroupLanes];
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  own = subgroupScan(
      own, [](SegmentedPartial<Reducer> a, SegmentedPartial<Reducer> b) { return a.then(b); });
  const SegmentedPartial<Reducer> inSubgroup = shuffleUp(own, 1);
  __syncthreads();
  if (lane == kSubgroupLanes - 1) ofSubgroups[threadIdx.x / kSubgroupLanes] = own;
  __syncthreads();
  Prefix<SegmentedPartial<Reducer>> prefix{start, start};
#pragma unroll
  for (unsigned subgroup = 0; subgroup < kReduceThreads / kSubgroupLanes; ++subgroup) {
    if (subgroup == threadIdx.x / kSubgroupLanes) prefix.before = prefix.total;
    prefix.total = prefix.total.then(ofSubgroups[subgroup]);
  }
  if (lane > 0) prefix.before = prefix.before.then(inSubgroup);
  return prefix;
}

// Calls body(isMasked) with a compile-time constant, so that a loop without a mask tests nothing.
template <class Body>
HIPSORT_DEVICE void withMasked(const uint32_t* mask, const Body& body) {
  if (mask != nullptr) {
    body(std::true_type{});
  } else {
    body(std::false_type{});
  }
}

// Neighbouring threads that share a range of elements: a power of two, up to the whole block.
struct Team {
  unsigned lanes;

  HIPSORT_DEVICE unsigned lane() const { return threadIdx.x & (lanes - 1); }
  HIPSORT_DEVICE bool isLastLane() const { return lane() == lanes - 1; }

  // Only the last lane ends up with all the team's partials. The whole block calls it, with a
  // barrier between two calls.
  template <class Monoid>
  HIPSORT_DEVICE typename Monoid::Partial join(typename Monoid::Partial partial) const {
    __shared__ typename Monoid::Partial ofSubgroups[kReduceThreads / kSubgroupLanes];
    if constexpr (std::is_same_v<Monoid, Minimum<typename Monoid::Partial>>) {
      // Word by word takes far fewer instructions than shuffling whole items.
      if (lanes >= kSubgroupLanes) {
        partial = leastItem(partial);
        if (lanes == kSubgroupLanes) return partial;
        if (threadIdx.x % kSubgroupLanes == 0) ofSubgroups[threadIdx.x / kSubgroupLanes] = partial;
        __syncthreads();
        const unsigned own = threadIdx.x & (lanes / kSubgroupLanes - 1);
        return leastItem(ofSubgroups[(threadIdx.x - lane()) / kSubgroupLanes + own]);
      }
    }
    for (unsigned distance = 1; distance < lesser(lanes, kSubgroupLanes); distance *= 2) {
      partial = Monoid::join(shuffleUp(partial, distance), partial);
    }
    if (lanes <= kSubgroupLanes) return partial;
    const unsigned subgroup = threadIdx.x / kSubgroupLanes;
    if (threadIdx.x % kSubgroupLanes == kSubgroupLanes - 1) ofSubgroups[subgroup] = partial;
    __syncthreads();
    if (!isLastLane()) return partial;
#pragma unroll
    for (unsigned back = 1; back < kReduceThreads / kSubgroupLanes; ++back) {
      if (back * kSubgroupLanes < lanes)
        partial = Monoid::join(ofSubgroups[subgroup - back], partial);
    }
    return partial;
  }

  // Calls use(from[i], i) for this lane's share of `count` items, with `Loads` loads in flight.
  template <unsigned Loads, class T, class Use>
  HIPSORT_DEVICE void forEach(const T* from, uint32_t count, const Use& use) const {
#pragma unroll 1
    for (uint32_t first = lane(); first < count; first += Loads * lanes) {
      T loaded[Loads] = {};
#pragma unroll
      for (unsigned i = 0; i < Loads; ++i) {
        if (first + i * lanes < count) loaded[i] = from[first + i * lanes];
      }
#pragma unroll
      for (unsigned i = 0; i < Loads; ++i) {
        if (first + i * lanes >= count) break;
        use(loaded[i], first + i * lanes);
      }
    }
  }
};

// Every thread gets the result. The whole block calls it.
template <class Reducer>
HIPSORT_DEVICE typename Reducer::Partial joinBlock(typename Reducer::Partial own) {
  __shared__ typename Reducer::Partial all;
  const Team block{kReduceThreads};
  own = block.join<typename Reducer::Monoid>(own);
  if (block.isLastLane()) all = own;
  __syncthreads();
  return all;
}

inline constexpr unsigned kElementLoads = 8;
inline constexpr unsigned kVectorLoads = 4;

// `count` elements of an array from position `first`, whose index is `firstIndex`.
template <class Reducer>
struct ElementRange {
  using Bits = typename Reducer::Bits;
  using Partial = typename Reducer::Partial;

  const Reducer& reducer;
  const Bits* array;
  const uint32_t* valid;
  size_t first;
  uint32_t count;
  uint32_t firstIndex;

  // Each of these two gives the Partial of this lane's share.
  HIPSORT_DEVICE Partial reduceElements(Team team) const {
    Partial partial = Reducer::none();
    withMasked(valid, [&](auto isMasked) {
      team.forEach<kElementLoads>(array + first, count, [&](Bits bits, uint32_t at) {
        if (decltype(isMasked)::value && !isSet(valid, first + at)) return;
        partial = Reducer::join(partial, reducer.of(bits, firstIndex + at));
      });
    });
    return partial;
  }

  // The team has a lane for each element of a vector.
  HIPSORT_DEVICE Partial reduceVectors(Team team) const {
    constexpr unsigned kElements = Vector<Bits>::kElements;
    const Bits* data = array + first;
    const uint32_t begin = AlignedRow<Bits>::of(data, count, count).begin;
    const uint32_t head = lesser((kElements - begin) % kElements, count);
    const uint32_t vectors = (count - head) / kElements;
    // The few elements before and after the whole vectors.
    const uint32_t before = team.lane();
    const uint32_t after = head + vectors * kElements + team.lane();
    const Bits bitsBefore = before < head ? data[before] : 0;
    const Bits bitsAfter = after < count ? data[after] : 0;

    Partial partial = Reducer::none();
    const auto add = [&](Bits bits, uint32_t at) {
      partial = Reducer::join(partial, reducer.of(bits, firstIndex + at));
    };
    withMasked(valid, [&](auto isMasked) {
      const auto* whole = reinterpret_cast<const uint4*>(data + head);
      team.forEach<kVectorLoads>(whole, vectors, [&](uint4 words, uint32_t number) {
        const uint32_t at = head + number * kElements;
        if constexpr (JoinsWholeVectors<Reducer>) {
          if (!decltype(isMasked)::value) {
            partial = Reducer::join(partial, reducer.ofVector({words}, firstIndex + at));
            return;
          }
        }
        const uint32_t counts =
            decltype(isMasked)::value ? bitsAt(valid, first + at, kElements) : ~0U;
#pragma unroll
        for (unsigned i = 0; i < kElements; ++i) {
          if ((counts >> i & 1) != 0) add(Vector<Bits>{words}[i], at + i);
        }
      });
    });
    if (before < head && isSet(valid, first + before)) add(bitsBefore, before);
    if (after < count && isSet(valid, first + after)) add(bitsAfter, after);
    return partial;
  }
};

}  // namespace hipsort::gpu
