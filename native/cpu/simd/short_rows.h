// Sorts short rows side by side, one in each lane, so that no comparison needs a shuffle.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/network.h"

namespace hipsort::cpu::HIPSORT_ISA {

// Transposes the square that read(i) gives, and calls write(i, vector) in order.
template <class V, class Read, class Write>
HIPSORT_INLINE void transposeSquare(const Read& read, const Write& write) {
  V square[kLanesOf<V>];
  unroll<kLanesOf<V>>([&](size_t i) HIPSORT_INLINE_LAMBDA { square[i] = read(i); });
  transpose<kLanesOf<V>, 1>(square);
  unroll<kLanesOf<V>>([&](size_t i) HIPSORT_INLINE_LAMBDA { write(i, square[i]); });
}

// Columns are sorted in blocks, two of which fit the registers.
inline constexpr size_t kBlockColumns = 8;

template <size_t Columns = kBlockColumns, class V>
HIPSORT_INLINE void sortBlock(V* block) {
  V held[Columns];
  unroll<Columns>([&](size_t i) HIPSORT_INLINE_LAMBDA { held[i] = block[i]; });
  sortColumns<0, Columns>(held);
  unroll<Columns>([&](size_t i) HIPSORT_INLINE_LAMBDA { block[i] = held[i]; });
}

// Leaves the lesser half of two sorted blocks in `low`.
template <class V>
HIPSORT_INLINE void mergeBlocks(V* low, V* high) {
  V held[2 * kBlockColumns];
  const auto at = [&](size_t i) HIPSORT_INLINE_LAMBDA -> V& {
    return i < kBlockColumns ? low[i] : high[i - kBlockColumns];
  };
  unroll<2 * kBlockColumns>([&](size_t i) HIPSORT_INLINE_LAMBDA { held[i] = at(i); });
  mergeColumns<0, 2 * kBlockColumns, 1>(held);
  unroll<2 * kBlockColumns>([&](size_t i) HIPSORT_INLINE_LAMBDA { at(i) = held[i]; });
}

// Batcher's merge exchange, with a merge of two blocks for each comparison. It takes any number.
template <class V>
void sortBlocks(V* columns, size_t blocks, Bounds<size_t> wanted, Upcoming& upcoming) {
  for (size_t i = 0; i < blocks; ++i) sortBlock(columns + i * kBlockColumns);
  size_t top = 1;
  while (2 * top < blocks) top *= 2;
  for (size_t bit = top; bit > 0; bit /= 2) {
    for (size_t span = 2 * top; span > bit; span /= 2) {
      const size_t distance = span > top ? bit : span - bit;
      const size_t side = span > top ? 0 : bit;
      // The last merges move an ordinal by few blocks, so the others can't reach a wanted one.
      const size_t reach = bit == 1 && span <= top ? 2 * span - __builtin_ctzll(span) - 2 : blocks;
      const size_t skipped = wanted.low - min(wanted.low, reach);
      const size_t end = min(blocks, wanted.high + reach + 1);
      for (size_t i = (skipped & ~size_t{1}) + side; i + distance < end;
           i = (((i | bit) + 1) & ~bit) | side) {
        upcoming.fetchSome();
        mergeBlocks(columns + i * kBlockColumns, columns + (i + distance) * kBlockColumns);
      }
    }
  }
}

template <class T>
void sortSideBySide(T* data, size_t rows, size_t width, Bounds<size_t> wanted, Upcoming upcoming) {
  using V = Vec<T>;
  constexpr size_t kSide = kLanes<T>;
  const size_t blocks = (width + kBlockColumns - 1) / kBlockColumns;
  V columns[kWidestSideBySide + kBlockColumns];
  for (size_t row = 0; row < rows; row += kSide, data += kSide * width) {
    // A row's last vector reaches into the rows after it, so this part of them is put back.
    const V following = load<V>(data + kSide * width);
    for (size_t left = 0; left < width; left += kSide) {
      transposeSquare<V>(
          [&](size_t i) HIPSORT_INLINE_LAMBDA { return load<V>(data + i * width + left); },
          [&](size_t i, V column) HIPSORT_INLINE_LAMBDA { columns[left + i] = column; });
    }
    unroll<kBlockColumns - 1>(
        [&](size_t i) HIPSORT_INLINE_LAMBDA { columns[width + i] = splat<V>(Bounds<T>{}.high); });
    if (width <= kBlockColumns / 2) {
      sortBlock<kBlockColumns / 2>(columns);
    } else {
      sortBlocks(columns, blocks, {wanted.low / kBlockColumns, wanted.high / kBlockColumns},
                 upcoming);
    }
    // Backwards, so that whatever a last vector spills is overwritten.
    for (size_t square = wanted.high / kSide + 1; square-- > wanted.low / kSide;) {
      const size_t left = square * kSide;
      transposeSquare<V>([&](size_t i) HIPSORT_INLINE_LAMBDA { return columns[left + i]; },
                         [&](size_t i, V part)
                             HIPSORT_INLINE_LAMBDA { store(data + i * width + left, part); });
    }
    store(data + kSide * width, following);
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
