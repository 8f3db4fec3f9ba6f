// A sorting network over a matrix of vectors. The order runs down each column and then across,
// so that most comparisons are between whole rows and need no shuffle.
#pragma once

#include <bit>

#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class V>
HIPSORT_INLINE void orderPair(V& low, V& high) {
  const V least = min(low, high);
  high = max(low, high);
  low = least;
}

// Batcher's odd-even merge of the `Count` rows that start at `First` and lie `Step` apart.
template <size_t First, size_t Count, size_t Step, class V>
HIPSORT_INLINE void mergeColumns(V* rows) {
  if constexpr (Count == 2) {
    orderPair(rows[First], rows[First + Step]);
  } else {
    mergeColumns<First, Count / 2, 2 * Step>(rows);
    mergeColumns<First + Step, Count / 2, 2 * Step>(rows);
    unroll<Count / 2 - 1>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      orderPair(rows[First + (2 * i + 1) * Step], rows[First + (2 * i + 2) * Step]);
    });
  }
}

template <size_t First, size_t Count, class V>
HIPSORT_INLINE void sortColumns(V* rows) {
  if constexpr (Count > 1) {
    sortColumns<First, Count / 2>(rows);
    sortColumns<First + Count / 2, Count / 2>(rows);
    mergeColumns<First, Count, 1>(rows);
  }
}

// Sorts columns that rise and then fall.
template <size_t Rows, class V>
HIPSORT_INLINE void finishColumns(V* rows) {
  if constexpr (Rows > 1) {
    unroll<Rows / 2>([&](size_t i)
                         HIPSORT_INLINE_LAMBDA { orderPair(rows[i], rows[i + Rows / 2]); });
    finishColumns<Rows / 2>(rows);
    finishColumns<Rows / 2>(rows + Rows / 2);
  }
}

// Lane i takes lane source(i) of `a` followed by `b`.
template <class V, class Source>
HIPSORT_INLINE V pickLanes(V a, V b, Source /*source*/) {
  return [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    return __builtin_shufflevector(a, b, Source{}(I)...);
  }(std::make_index_sequence<kLanesOf<V>>{});
}

// Orders lanes that are `Distance` apart, then half that and so on, in two rows at once. They come
// with those first lanes traded. No trade is undone: one interleaving puts all back at the end.
template <size_t Distance, class V>
HIPSORT_INLINE void orderLanes(V& a, V& b) {
  orderPair(a, b);
  unroll<std::countr_zero(Distance)>([&]<size_t Step>(Constant<Step>) HIPSORT_INLINE_LAMBDA {
    tradeLanes<Distance / (2 << Step)>(a, b);
    orderPair(a, b);
  });
  constexpr auto kSource = [](size_t i) {
    return i % 2 * kLanesOf<V> + i / (2 * Distance) * 2 * Distance + i % (2 * Distance) / 2;
  };
  const V first = pickLanes(a, b, kSource);
  b = pickLanes(a, b, [](size_t i) { return decltype(kSource){}(i) + Distance; });
  a = first;
}

// The first step of a bitonic merge, for two rows that mirror each other, and the steps across
// lanes.
template <size_t Width, class V>
HIPSORT_INLINE void mergeMirrored(V& a, V& b) {
  V low = a;
  V high = swapLanes<2 * Width - 1>(b);
  orderPair(low, high);
  constexpr size_t kHalf = Width / 2;
  if constexpr (kVectorBytes == 64 && kHalf > 0) {
    // As below, where any choice from two vectors is one instruction.
    using Unmirrored = decltype([](size_t lane, bool ofB) {
      const size_t from = ofB ? lane ^ (2 * Width - 1) : lane;
      return from + ((lane & Width) != 0 ? kLanesOf<V> : 0);
    });
    a = pickLanes(low, high, [](size_t i) { return Unmirrored{}(i & ~kHalf, (i & kHalf) != 0); });
    b = pickLanes(low, high, [](size_t i) { return Unmirrored{}(i | kHalf, (i & kHalf) != 0); });
  } else {
    a = blendLanes<Width>(low, high);
    b = swapLanes<2 * Width - 1>(blendLanes<Width>(high, low));
    if constexpr (kHalf > 0) tradeLanes<kHalf>(a, b);
  }
  if constexpr (kHalf > 0) orderLanes<kHalf>(a, b);
}

// Bitonic merges: sorted runs of `Width` columns become runs of twice that, up to the whole.
template <size_t Rows, size_t Width, class V>
HIPSORT_INLINE void mergeRuns(V* rows) {
  if constexpr (Width < kLanesOf<V>) {
    unroll<Rows / 2>(
        [&](size_t i) HIPSORT_INLINE_LAMBDA { mergeMirrored<Width>(rows[i], rows[Rows - 1 - i]); });
    finishColumns<Rows>(rows);
    mergeRuns<Rows, 2 * Width>(rows);
  }
}

// Transposes each square of the matrix.
template <size_t Rows, size_t Bit, class V>
HIPSORT_INLINE void transpose(V* rows) {
  if constexpr (Bit < kLanesOf<V>) {
    unroll<Rows>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      if ((i & Bit) == 0) tradeLanes<Bit>(rows[i], rows[i | Bit]);
    });
    transpose<Rows, 2 * Bit>(rows);
  }
}

// Sorts the matrix that read(row) gives, and calls write(row, vector) with the rows in order.
template <size_t Rows, class Read, class Write>
HIPSORT_INLINE void sortMatrix(const Read& read, const Write& write) {
  using V = decltype(read(0));
  constexpr size_t kSquares = Rows / kLanesOf<V>;
  static_assert(kSquares > 0);
  V rows[Rows];
  unroll<Rows>([&](size_t i) HIPSORT_INLINE_LAMBDA { rows[i] = read(i); });
  sortColumns<0, Rows>(rows);
  mergeRuns<Rows, 1>(rows);
  transpose<Rows, 1>(rows);
  unroll<Rows>([&](size_t i) HIPSORT_INLINE_LAMBDA {
    write(i, rows[i % kSquares * kLanesOf<V> + i / kSquares]);
  });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
