// A sorting network over a matrix of vectors. The order runs down each column and then across,
// so that most comparisons are between whole rows and need no shuffle.
#pragma once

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

// Orders lanes that are `Distance` apart, then half that and so on, in two rows at once.
template <size_t Distance, class V>
HIPSORT_INLINE void orderLanes(V& a, V& b) {
  if constexpr (Distance > 0) {
    tradeLanes<Distance>(a, b);
    orderPair(a, b);
    tradeLanes<Distance>(a, b);
    orderLanes<Distance / 2>(a, b);
  }
}

// Bitonic merges: sorted runs of `Width` columns become runs of twice that, up to the whole.
template <size_t Rows, size_t Width, class V>
HIPSORT_INLINE void mergeRuns(V* rows) {
  if constexpr (Width < kLanesOf<V>) {
    unroll<Rows / 2>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      V low = rows[i];
      V high = swapLanes<2 * Width - 1>(rows[Rows - 1 - i]);
      orderPair(low, high);
      rows[i] = blendLanes<Width>(low, high);
      rows[Rows - 1 - i] = swapLanes<2 * Width - 1>(blendLanes<Width>(high, low));
      orderLanes<Width / 2>(rows[i], rows[Rows - 1 - i]);
    });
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
