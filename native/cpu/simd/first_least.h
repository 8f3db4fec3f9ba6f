// The loop of argmax and argmin. Each lane keeps its own first least ordinal, so that no branch
// depends on the keys.
#pragma once

#include "cpu/simd/codec.h"
#include "cpu/simd/short_rows.h"
#include "ops/mask.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class T>
struct Least {
  T ordinal;
  int32_t column;
};

// read(i) gives the ordinals from column i on. It isn't asked for more than a row or one vector.
template <class T, class Read>
HIPSORT_INLINE Least<T> leastOfRow(size_t width, const Read& read) {
  using V = Vec<T>;
  const V worst = splat<V>(Bounds<T>{}.high);
  V least = read(0);
  V start{};
  const auto visit = [&](size_t i) HIPSORT_INLINE_LAMBDA {
    const V next = read(i);
    start = next < least ? splat<V>(static_cast<T>(i)) : start;
    least = min(least, next);
  };
  if (width <= kLanes<T>) {
    least = laneNumbers<V>() < static_cast<T>(width) ? least : worst;
  } else {
#pragma GCC unroll 2
    for (size_t i = kLanes<T>; i + kLanes<T> < width; i += kLanes<T>) visit(i);
    visit(width - kLanes<T>);
  }
  const T ordinal = leastLane(least);
  return {ordinal,
          static_cast<int32_t>(leastLane(least == ordinal ? start + laneNumbers<V>() : worst))};
}

// Takes a row in each lane, which spares the search across lanes. It leaves the last rows, whose
// vectors would reach past the keys, and gives the number that it has done.
template <class Key, class T = Ordinal<Key>>
size_t firstLeastSideBySide(Keys<Key> keys, size_t width, int32_t* columns) {
  using V = Vec<T>;
  constexpr Constant<kLanes<T>> kSide;
  const Codec<Key> codec(keys.order);
  size_t row = 0;
  for (; (row + kSide) * width + kSide <= keys.count; row += kSide) {
    V least = splat<V>(Bounds<T>{}.high);
    V column{};
    for (size_t left = 0; left < width; left += kSide) {
      const Key* corner = keys.data + row * width + left;
      transposeSquare<V>(
          [&](size_t i) HIPSORT_INLINE_LAMBDA { return codec.loadBits(corner + i * width, kSide); },
          [&](size_t i, V bits) HIPSORT_INLINE_LAMBDA {
            if (left + i >= width) return;
            const V next = codec.encode(bits);
            column = next < least ? splat<V>(static_cast<T>(left + i)) : column;
            least = min(least, next);
          });
    }
    store(columns + row, convert<int32_t>(column));
  }
  return row;
}

template <bool IsFloat, bool Masked, class Key, class T = Ordinal<Key>>
T findFirstLeast(Keys<Key> keys, KeyMask<Key> mask, size_t width, int32_t* columns) {
  constexpr Constant<kLanes<T>> kStep;
  const Codec<Key> codec(keys.order);
  const size_t lanesUsed = min(width, kLanes<T>);
  Key padded[kStep] = {};
  Least<T> found{Bounds<T>{}.high, 0};
  for (size_t first = 0; first < keys.count; first += width) {
    const Key* row = keys.data + first;
    if (first + kStep > keys.count)
      row = static_cast<Key*>(std::memcpy(padded, row, width * sizeof(Key)));
    found = leastOfRow<T>(width, [&](size_t i) HIPSORT_INLINE_LAMBDA {
      __builtin_prefetch(row + i + kFetchAheadBytes / sizeof(Key));
      const auto bits = codec.loadBits(row + i, kStep);
      const Vec<T> ordinals = IsFloat ? codec.encode(bits) : bits ^ codec.flip;
      if constexpr (!Masked) return ordinals;
      return selectLanes(bitsAt(mask.words, mask.firstBit + first + i, lanesUsed), ordinals,
                         splat<Vec<T>>(Bounds<T>{}.high));
    });
    *columns++ = found.column;
  }
  return found.ordinal;
}

template <class Key, class T = Ordinal<Key>>
T firstLeast(Keys<Key> keys, KeyMask<Key> mask, size_t width, int32_t* columns) {
  const bool masked = mask.words != nullptr;
  const size_t done =
      !masked && width <= 3 * kLanes<T> ? firstLeastSideBySide(keys, width, columns) : 0;
  const auto find =
      keys.order.floatMask != 0
          ? (masked ? findFirstLeast<true, true, Key> : findFirstLeast<true, false, Key>)
          : (masked ? findFirstLeast<false, true, Key> : findFirstLeast<false, false, Key>);
  return find({keys.data + done * width, keys.count - done * width, keys.order}, mask, width,
              columns + done);
}

}  // namespace hipsort::cpu::HIPSORT_ISA
