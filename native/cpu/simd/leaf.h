// Sorts a span that is short enough for one sorting network.
#pragma once

#include <algorithm>
#include <bit>

#include "cpu/simd/network.h"
#include "cpu/simd/ordinal.h"

namespace hipsort::cpu::HIPSORT_ISA {

// With AVX-512, or four lanes of 64 bits, a level of partitioning costs more than spilling
// registers does.
template <class T>
inline constexpr size_t kLeafSize =
    (kVectorBytes == 64 || (sizeof(T) == 8 && kLanes<T> == 4) ? 32 : 16) * kLanes<T>;

// The squarest matrix of `Size` elements that fits the vectors.
template <class T, size_t Size>
inline constexpr size_t kColumns = std::min(kLanes<T>, size_t{1} << std::countr_zero(Size) / 2);

// Sorts more than Size / 2 and up to Size ordinals. Plus `bias`, they are compared as `Compared`,
// and are at most `padding`.
template <size_t Size, class Compared, class T, class Unsigned = std::make_unsigned_t<T>>
[[gnu::noinline]] void sortPadded(T* data, size_t count, Unsigned bias, T padding) {
  constexpr size_t kWidth = kColumns<T, Size>;
  constexpr size_t kRows = Size / kWidth;
  constexpr bool kBiased = !std::is_same_v<Compared, T>;
  using V = Vec<T, kWidth>;
  // Rows past the end slide back over earlier ones, so no size needs a branch or a masked access.
  const auto startOf = [&](size_t row) { return min(row * kWidth, count - kWidth); };
  T sorted[Size];

  sortMatrix<kRows>(
      [&](size_t row) HIPSORT_INLINE_LAMBDA {
        V ordinals = load<V>(data + (row < kRows / 2 ? row * kWidth : startOf(row)));
        if constexpr (kBiased) ordinals = as<T>(asUnsigned(ordinals) + bias);
        if (row < kRows / 2) return as<Compared>(ordinals);
        const V ends = static_cast<T>((row + 1) * kWidth) - laneNumbers<V>();
        return as<Compared>(ends > static_cast<T>(count) ? splat<V>(padding) : ordinals);
      },
      [&](size_t row, auto ordinals) HIPSORT_INLINE_LAMBDA {
        const auto unbiased = as<Unsigned>(ordinals) - (kBiased ? bias : 0);
        if (row < kRows / 2) store(data + row * kWidth, unbiased);
        if (row + 1 >= kRows / 2) store(sorted + row * kWidth, unbiased);
      });
  unroll<kRows / 2>([&](size_t i) HIPSORT_INLINE_LAMBDA {
    const size_t start = startOf(kRows / 2 + i);
    store(data + start, load<V>(sorted + start));
  });
}

template <class T, size_t Size = kLeafSize<T>>
HIPSORT_INLINE void sortLeaf(const Subarray<T>& span) {
  if constexpr (Size > 1) {
    if (span.count <= Size / 2) return sortLeaf<T, Size / 2>(span);
    if constexpr (kDoublesSortFaster && sizeof(T) == 8 && kColumns<T, Size> == kLanes<T>) {
      // Positive normal doubles order as their bits do, whatever the floating-point mode.
      constexpr uint64_t kLeastNormal = uint64_t{1} << 52;
      constexpr int64_t kInfinity = int64_t{0x7FF} << 52;
      if (distance(span.bounds.low, span.bounds.high) < kInfinity - kLeastNormal) {
        return sortPadded<Size, double>(span.data, span.count, kLeastNormal - span.bounds.low,
                                        kInfinity);
      }
    }
    sortPadded<Size, T>(span.data, span.count, std::make_unsigned_t<T>{0},
                        std::numeric_limits<T>::max());
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
