// The loop of argmax and argmin. Each lane keeps its own first least ordinal, so that no branch
// depends on the keys.
#pragma once

#include "cpu/simd/codec.h"
#include "ops/mask.h"

namespace hipsort::cpu::HIPSORT_ISA {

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
          static_cast<uint32_t>(leastLane(least == ordinal ? start + laneNumbers<V>() : worst))};
}

template <bool IsFloat, bool Masked, class Key, class T = Ordinal<Key>>
void findFirstLeast(Keys<Key> keys, KeyMask<Key> mask, size_t width, Least<T>* found) {
  constexpr Constant<kLanes<T>> kStep;
  const Codec<Key> codec(keys.order);
  const size_t lanesUsed = min(width, kLanes<T>);
  Key padded[kStep] = {};
  for (size_t first = 0; first < keys.count; first += width) {
    const Key* row = keys.data + first;
    if (first + kStep > keys.count)
      row = static_cast<Key*>(std::memcpy(padded, row, width * sizeof(Key)));
    *found++ = leastOfRow<T>(width, [&](size_t i) HIPSORT_INLINE_LAMBDA {
      __builtin_prefetch(row + i + kFetchAheadBytes / sizeof(Key));
      const auto bits = codec.loadBits(row + i, kStep);
      const Vec<T> ordinals = IsFloat ? codec.encode(bits) : bits ^ codec.flip;
      if constexpr (!Masked) return ordinals;
      return selectLanes(bitsAt(mask.words, mask.firstBit + first + i, lanesUsed), ordinals,
                         splat<Vec<T>>(Bounds<T>{}.high));
    });
  }
}

template <class Key, class T = Ordinal<Key>>
void firstLeast(Keys<Key> keys, KeyMask<Key> mask, size_t width, Least<T>* found) {
  const bool masked = mask.words != nullptr;
  const auto find =
      keys.order.floatMask != 0
          ? (masked ? findFirstLeast<true, true, Key> : findFirstLeast<true, false, Key>)
          : (masked ? findFirstLeast<false, true, Key> : findFirstLeast<false, false, Key>);
  find(keys, mask, width, found);
}

}  // namespace hipsort::cpu::HIPSORT_ISA
