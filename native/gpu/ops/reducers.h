// A reducer turns each element into a Partial, and joins those. The order of the joins is fixed by
// the array's place and the device alone, so float sums repeat bit for bit.
#pragma once

#include <type_traits>

#include "gpu/block/aligned_row.h"
#include "gpu/block/block_scan.h"
#include "ops/sums.h"

namespace hipsort::gpu {

template <class Terms>
struct SumReducer {
  using Bits = typename Terms::Bits;
  using Partial = typename Terms::Sum;

  Terms terms;

  static HIPSORT_DEVICE Partial none() { return {}; }
  static HIPSORT_DEVICE Partial join(Partial a, Partial b) { return a + b; }
  HIPSORT_DEVICE Partial of(Bits bits, uint32_t /*index*/) const { return terms(bits); }
};

template <class Key>
struct BestReducer {
  using Bits = Key;
  using Partial = Item<Key>;

  KeyOrder<Key> order;

  static HIPSORT_DEVICE Partial none() { return Partial::last(); }
  static HIPSORT_DEVICE Partial join(Partial a, Partial b) { return pick(b < a, b, a); }
  HIPSORT_DEVICE Partial of(Bits bits, uint32_t index) const {
    return Partial::of(order.encode(bits), index);
  }
};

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

template <class Reducer>
HIPSORT_DEVICE typename Reducer::Partial joinBlock(typename Reducer::Partial own) {
  return segmentedScan<Reducer>({Reducer::none(), 0}, {own, 0}).total.open;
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

// The whole block reduces `count` elements from position `first`, whose index is `firstIndex`.
template <class Reducer>
HIPSORT_DEVICE typename Reducer::Partial reduceRange(const Reducer& reducer,
                                                     const typename Reducer::Bits* array,
                                                     const uint32_t* valid, size_t first,
                                                     uint32_t count, uint32_t firstIndex) {
  using Bits = typename Reducer::Bits;
  constexpr unsigned kElements = Vector<Bits>::kElements;
  const Bits* data = array + first;
  const auto row = AlignedRow<Bits>::of(data, count, count);
  const uint32_t head = lesser((kElements - row.begin) % kElements, count);
  const uint32_t vectors = (count - head) / kElements;
  const uint32_t tail = head + vectors * kElements;
  auto partial = Reducer::none();
  // The few elements before and after the whole vectors.
  const uint32_t loose = threadIdx.x < head ? threadIdx.x : threadIdx.x - head + tail;
  if (loose < count && isSet(valid, first + loose))
    partial = reducer.of(data[loose], firstIndex + loose);
  withMasked(valid, [&](auto isMasked) {
#pragma unroll 4
    for (uint32_t number = threadIdx.x; number < vectors; number += kReduceThreads) {
      const Vector<Bits> vector{reinterpret_cast<const uint4*>(data + head)[number]};
      const uint32_t at = head + number * kElements;
      const uint32_t counts =
          decltype(isMasked)::value ? bitsAt(valid, first + at, kElements) : ~0U;
#pragma unroll
      for (unsigned i = 0; i < kElements; ++i) {
        if ((counts >> i & 1) == 0) continue;
        partial = Reducer::join(partial, reducer.of(vector[i], firstIndex + at + i));
      }
    }
  });
  return joinBlock<Reducer>(partial);
}

}  // namespace hipsort::gpu
