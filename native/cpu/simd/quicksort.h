// Quicksort and quickselect. Every step narrows the bounds on a span's values, so a span of ties
// is finished without being sorted.
#pragma once

#include "cpu/simd/leaf.h"
#include "cpu/simd/partition.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class T>
HIPSORT_INLINE T medianOf(T a, T b, T c) {
  return max(min(a, b), min(max(a, b), c));
}

template <class T>
struct PivotSample {
  T median;
  bool tied;
};

template <class T>
HIPSORT_INLINE PivotSample<T> sampleNine(const Subarray<T>& span) {
  const size_t step = span.count / 9;
  const T* at = span.data + step / 2;
  const T a = medianOf(at[0], at[3 * step], at[6 * step]);
  const T b = medianOf(at[step], at[4 * step], at[7 * step]);
  const T c = medianOf(at[2 * step], at[5 * step], at[8 * step]);
  return {medianOf(a, b, c), ((a ^ b) | (b ^ c)) == 0};
}

template <class T>
PivotSample<T> sampleMany(const Subarray<T>& span) {
  constexpr size_t kCount = 32;
  T sample[kCount];
  for (size_t i = 0; i < kCount; ++i) sample[i] = span.data[samplePosition(i, span.count)];
  sortLeaf<T, kCount>({sample, kCount, span.bounds});
  return {sample[kCount / 2], sample[0] == sample[kCount - 1]};
}

// Never wider than the span's own, even if another thread has written to it.
template <class T>
Bounds<T> exactBounds(const Subarray<T>& span) {
  auto low = load<Vec<T>>(span.data + span.count - kLanes<T>);
  auto high = low;
  for (size_t i = 0; i + kLanes<T> < span.count; i += kLanes<T>) {
    low = min(low, load<Vec<T>>(span.data + i));
    high = max(high, load<Vec<T>>(span.data + i));
  }
  return {max(span.bounds.low, leastLane(low)), min(span.bounds.high, greatestLane(high))};
}

template <class T>
struct Sides {
  Subarray<T> lower;
  Subarray<T> upper;
};

// Pivots come from samples while `patience` lasts, and lopsided splits use it up. From then on
// they halve the bounds, which can happen once for each bit: no input is quadratic.
template <class T>
HIPSORT_INLINE Sides<T> split(Subarray<T> span, int& patience) {
  constexpr size_t kWorthManySamples = 2048;
  const PivotSample<T> sample =
      span.count < kWorthManySamples ? sampleNine(span) : sampleMany(span);
  if (sample.tied) {
    span.bounds = exactBounds(span);
    if (span.bounds.low >= span.bounds.high) return {span, {}};
  }
  const auto [low, high] = span.bounds;
  const T pivot = patience > 0 ? max(low, min<T>(sample.median, high - 1))
                               : low + static_cast<T>(distance(low, high) / 2);
  const size_t lower = partition(span.data, span.count, pivot);
  patience -= min(lower, span.count - lower) < span.count / 8 ? 1 : 0;
  return {span.lowerSide(lower, pivot), span.upperSide(lower, pivot)};
}

inline constexpr int kPatience = 8;

template <class T>
void sortWithin(Subarray<T> span, int patience) {
  while (span.bounds.low < span.bounds.high) {
    if (span.count <= kLeafSize<T>) return sortLeaf(span);
    const Sides<T> sides = split(span, patience);
    sortWithin(sides.lower, patience);
    span = sides.upper;
  }
}

template <class T>
void sort(const Subarray<T>& span) {
  sortWithin(span, kPatience);
}

template <class T>
void settle(Subarray<T> span, const uint32_t* places, size_t count, const T* origin, int patience) {
  // A partition spares half of the leaf here, so it pays for as long as it runs in vectors.
  constexpr size_t kLongestSorted = kVectorBytes == 64 ? kLeafSize<T> / 2 : kLeafSize<T>;
  while (count > 0 && span.bounds.low < span.bounds.high) {
    if (span.count <= kLongestSorted) return sortLeaf(span);
    const Sides<T> sides = split(span, patience);
    size_t below = 0;
    while (below < count && origin + places[below] < sides.lower.data + sides.lower.count) ++below;
    settle(sides.lower, places, below, origin, patience);
    span = sides.upper;
    places += below;
    count -= below;
  }
}

template <class T>
void sortAround(const Subarray<T>& span, const uint32_t* places, size_t count, const T* origin) {
  settle(span, places, count, origin, kPatience);
}

template <class T>
T select(const Subarray<T>& span, size_t rank) {
  const auto place = static_cast<uint32_t>(rank);
  sortAround(span, &place, 1, span.data);
  return span.data[rank];
}

}  // namespace hipsort::cpu::HIPSORT_ISA
