// Read-only passes that tell which algorithm suits the keys.
#pragma once

#include "cpu/simd/codec.h"

namespace hipsort::cpu::HIPSORT_LEVEL {

// Stops as soon as the keys have gone both ways, which random keys do at once.
template <class Key>
Trend trend(Keys<Key> keys) {
  constexpr size_t kStep = kLanes<Ordinal<Key>>;
  const Codec<Key> codec(keys.order);
  bool rises = false;
  bool falls = false;
  size_t i = 0;
  for (; i + kStep < keys.count && !(rises && falls); i += kStep) {
    const auto current = codec.loadOrdinals(keys.data + i, Constant<kStep>{});
    const auto next = codec.loadOrdinals(keys.data + i + 1, Constant<kStep>{});
    rises |= greaterBits(next, current) != 0;
    falls |= greaterBits(current, next) != 0;
  }
  for (; i + 1 < keys.count && !(rises && falls); ++i) {
    const auto current = codec.loadOrdinals(keys.data + i, Constant<1>{})[0];
    const auto next = codec.loadOrdinals(keys.data + i + 1, Constant<1>{})[0];
    rises |= next > current;
    falls |= current > next;
  }
  if (!falls) return Trend::Rising;
  return rises ? Trend::Mixed : Trend::Falling;
}

// `read(first, lanes)` gives ordinals.
template <class T, class Read>
HIPSORT_INLINE Bounds<T> boundsOf(size_t count, const Read& read) {
  auto low = splat<Vec<T>>(std::numeric_limits<T>::max());
  auto high = splat<Vec<T>>(std::numeric_limits<T>::min());
  forEachVector<kLanes<T>>(count, [&]<size_t N>(size_t i, Constant<N> lanes) {
    Vec<T> ordinals;
    if constexpr (N == 1) {
      ordinals = splat<Vec<T>>(read(i, lanes)[0]);
    } else {
      ordinals = read(i, lanes);
    }
    low = min(low, ordinals);
    high = max(high, ordinals);
  });
  return {leastLane(low), greatestLane(high)};
}

template <class Key>
Bounds<Ordinal<Key>> bounds(Keys<Key> keys) {
  const Codec<Key> codec(keys.order);
  return boundsOf<Ordinal<Key>>(
      keys.count, [&](size_t i, auto lanes) { return codec.loadOrdinals(keys.data + i, lanes); });
}

inline uint32_t readOnce(const std::byte* data, size_t bytes) {
  using V = Vec<uint32_t>;
  constexpr size_t kStreams = 4;
  V seen[kStreams] = {};
  size_t i = 0;
  for (; i + sizeof seen <= bytes; i += sizeof seen) {
    unroll<kStreams>([&](size_t j) { seen[j] |= load<V>(data + i + j * sizeof(V)); });
  }
  uint32_t all = foldLanes(seen[0] | seen[1] | seen[2] | seen[3], [](V a, V b) { return a | b; });
  for (; i < bytes; ++i) all |= static_cast<uint32_t>(data[i]);
  return all;
}

}  // namespace hipsort::cpu::HIPSORT_LEVEL
