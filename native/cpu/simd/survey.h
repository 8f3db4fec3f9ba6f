// Read-only passes that tell which algorithm suits the keys.
#pragma once

#include "cpu/simd/codec.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Key>
size_t risingLength(Keys<Key> keys) {
  constexpr Constant<kLanes<Ordinal<Key>>> kStep;
  const Codec<Key> codec(keys.order);
  const auto at = [&](size_t i, auto lanes) { return codec.loadOrdinals(keys.data + i, lanes); };
  size_t i = 1;
  for (; i + kStep <= keys.count; i += kStep) {
    const unsigned falls = greaterBits(at(i - 1, kStep), at(i, kStep));
    if (falls != 0) return i + __builtin_ctz(falls);
  }
  while (i < keys.count && at(i - 1, Constant<1>{})[0] <= at(i, Constant<1>{})[0]) ++i;
  return i;
}

template <class Key, size_t N = kIsSse2 && sizeof(Key) == 8 ? 1 : kLanes<Ordinal<Key>>>
KeyRange<Ordinal<Key>> extent(Keys<Key> keys) {
  using T = Ordinal<Key>;
  if constexpr (N > 1) {
    if (keys.count < N) return extent<Key, 1>(keys);
  }
  const Codec<Key> codec(keys.order);
  auto low = splat<Vec<T, N>>(Bounds<T>{}.high);
  auto high = splat<Vec<T, N>>(Bounds<T>{}.low);
  Vec<T, N> seen = {};
  codec.withEncoder([&](const auto& encoded) HIPSORT_INLINE_LAMBDA {
    const auto visit = [&](size_t first) HIPSORT_INLINE_LAMBDA {
      const auto bits = codec.loadBits(keys.data + first, Constant<N>{});
      low = min(low, encoded(bits));
      high = max(high, encoded(bits));
      seen |= bits;
    };
    for (size_t first = 0; first + N < keys.count; first += N) visit(first);
    visit(keys.count - N);
  });
  const auto anyBits = static_cast<uint64_t>(unionOfLanes(seen));
  return {{leastLane(low), greatestLane(high)}, __builtin_ctzll(anyBits | KeyOrder<Key>::kSign)};
}

inline void locate(Keys<uint64_t> keys, Cells grid, int64_t* ordinals, int64_t* cells) {
  using T = int64_t;
  const Codec<uint64_t> codec(keys.order);
  forEachVector<kLanes<T>>(keys.count, [&]<size_t N>(size_t i, Constant<N> lanes) {
    __builtin_prefetch(keys.data + i + kFetchAheadBytes / sizeof(T));
    const auto low = splat<Vec<T, N>>(grid.bounds.low);
    const auto found = codec.loadOrdinals(keys.data + i, lanes);
    const auto within = min(max(found, low), splat<Vec<T, N>>(grid.bounds.high));
    store(ordinals + i, found);
    store(cells + i, (asUnsigned(within) - asUnsigned(low)) >> grid.cellBits);
  });
}

// Reads every byte, as the benchmark's lower bound. The result keeps the loads from being dropped.
inline uint32_t readOnce(const std::byte* data, size_t bytes) {
  using V = Vec<uint32_t>;
  constexpr size_t kStreams = 4;
  V seen[kStreams] = {};
  uint32_t all = 0;
  size_t i = 0;
  for (; i < min(firstAligned(data), bytes); ++i) all |= static_cast<uint32_t>(data[i]);
  for (; i + sizeof seen <= bytes; i += sizeof seen) {
    unroll<kStreams>([&](size_t j) { seen[j] |= load<V>(data + i + j * sizeof(V)); });
  }
  all |= unionOfLanes(seen[0] | seen[1] | seen[2] | seen[3]);
  for (; i < bytes; ++i) all |= static_cast<uint32_t>(data[i]);
  return all;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
