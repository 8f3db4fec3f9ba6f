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

inline constexpr size_t kStretchVectors = 4;

// Finds the stretch of vectors that has the first least ordinal, and then looks into that one. It
// takes half the steps of leastOfRow(), but gives false if the row has a NaN.
template <bool IsFloat, class Key, class T>
HIPSORT_INLINE bool leastOfWideRow(const Codec<Key>& codec, const Key* row, size_t width,
                                   Least<T>& found) {
  using V = Vec<T>;
  constexpr Constant<kLanes<T>> kStep;
  constexpr size_t kStretch = kStretchVectors * kStep;
  const auto read = [&](size_t i) HIPSORT_INLINE_LAMBDA {
    const V bits = inRegister(codec.loadBits(row + i, kStep));
    return IsFloat ? codec.encodeNumbers(bits) : bits ^ codec.flip;
  };
  const V worst = splat<V>(Bounds<T>{}.high);
  V least = worst;
  V greatest = ~worst;
  V start{};
  const auto visit = [&](size_t i) HIPSORT_INLINE_LAMBDA {
    V own[kStretchVectors];
    unroll<kStretchVectors>([&](size_t j) HIPSORT_INLINE_LAMBDA {
      __builtin_prefetch(row + i + j * kStep + kFetchAheadBytes / sizeof(Key));
      own[j] = read(i + j * kStep);
    });
    const V next = min(min(own[0], own[1]), min(own[2], own[3]));
    start = next < least ? splat<V>(static_cast<T>(i)) : start;
    least = min(least, next);
    if constexpr (IsFloat) greatest = max(greatest, max(max(own[0], own[1]), max(own[2], own[3])));
  };
  // The stretches overlap, so that all but two are aligned.
  visit(0);
  const size_t skipped = reinterpret_cast<uintptr_t>(row) / sizeof(Key) % kStep;
  for (size_t i = kStretch - skipped; i + kStretch < width; i += kStretch) visit(i);
  visit(width - kStretch);
  if constexpr (IsFloat) {
    // The NaNs lie beyond both infinities.
    const V infinity = splat<V>(codec.infinity);
    const V one = codec.encodeNumbers(infinity);
    const V other = codec.encodeNumbers(infinity | ~codec.kMagnitude);
    if (greaterBits(min(one, other), least) != 0 || greaterBits(greatest, max(one, other)) != 0)
      return false;
  }
  const T ordinal = leastLane(least);
  const T first = leastLane(least == ordinal ? start : worst);
  uint64_t above = 0;
  unroll<kStretchVectors>([&](size_t j) HIPSORT_INLINE_LAMBDA {
    above |= uint64_t{greaterBits(read(first + j * kStep), splat<V>(ordinal))} << j * kStep;
  });
  // Another thread may have changed the keys, so that none is the least any more.
  found = {ordinal,
           static_cast<int32_t>(first + __builtin_ctzll(~above | uint64_t{1} << (kStretch - 1)))};
  return true;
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
T findFirstLeast(Keys<Key> keys, const uint32_t* mask, RowRange rows, int32_t* columns) {
  constexpr Constant<kLanes<T>> kStep;
  const Codec<Key> codec(keys.order);
  Key padded[kStep] = {};
  Least<T> found{};
  for (size_t number = 0; number < rows.count; columns[number++] = found.column) {
    const size_t first = rows.startOf(number);
    const size_t width = rows.widthOf(number);
    const Key* row = keys.data + first;
    found = {Bounds<T>{}.high, 0};
    if (width == 0 || (!Masked && width >= 4 * kStretchVectors * kStep &&
                       leastOfWideRow<IsFloat>(codec, row, width, found)))
      continue;
    if (first + kStep > keys.count)
      row = static_cast<Key*>(std::memcpy(padded, row, width * sizeof(Key)));
    found = leastOfRow<T>(width, [&](size_t i) HIPSORT_INLINE_LAMBDA {
      __builtin_prefetch(row + i + kFetchAheadBytes / sizeof(Key));
      const auto bits = codec.loadBits(row + i, kStep);
      const Vec<T> ordinals = IsFloat ? codec.encode(bits) : bits ^ codec.flip;
      if constexpr (!Masked) return ordinals;
      return selectLanes(bitsAt(mask, first + i, min(width, kLanes<T>)), ordinals,
                         splat<Vec<T>>(Bounds<T>{}.high));
    });
  }
  return found.ordinal;
}

template <class Key, class T = Ordinal<Key>>
T firstLeast(Keys<Key> keys, const uint32_t* mask, RowRange rows, int32_t* columns) {
  const bool masked = mask != nullptr;
  if (!masked && rows.offsets == nullptr && rows.width <= 3 * kLanes<T>) {
    const size_t done = firstLeastSideBySide<Key>(
        {keys.data + rows.first, rows.count * rows.width, keys.order}, rows.width, columns);
    rows = {rows.startOf(done), rows.width, rows.count - done};
    columns += done;
  }
  const auto find =
      keys.order.floatMask != 0
          ? (masked ? findFirstLeast<true, true, Key> : findFirstLeast<true, false, Key>)
          : (masked ? findFirstLeast<false, true, Key> : findFirstLeast<false, false, Key>);
  return find(keys, mask, rows, columns);
}

}  // namespace hipsort::cpu::HIPSORT_ISA
