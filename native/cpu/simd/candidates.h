// The loops of top-k and quantiles: find the groups that matter, then the keys in them.
#pragma once

#include "cpu/simd/codec.h"
#include "cpu/simd/fill.h"

namespace hipsort::cpu::HIPSORT_ISA {

// A group of neighbouring keys. `mask` is used only if Masked.
template <class Key, bool Masked>
struct Group {
  const Key* keys;
  size_t size;
  KeyMask<Key> mask;

  // Calls visit(bits) for each vector.
  template <class V, class Visit>
  HIPSORT_INLINE void read(const Visit& visit) const {
    if constexpr (Masked) {
      readMasked<V>(keys, size, mask, [&](size_t, V bits) HIPSORT_INLINE_LAMBDA { visit(bits); });
    } else {
      constexpr size_t kLineKeys = kWidestVectorBytes / sizeof(Key);
      for (const Key* block = keys; block < keys + size; block += kMaskedBlock) {
        unroll<kMaskedBlock / kLanesOf<V>>([&](size_t i) HIPSORT_INLINE_LAMBDA {
          const Key* at = block + i * kLanesOf<V>;
          if (i * kLanesOf<V> % kLineKeys == 0)
            __builtin_prefetch(at + kFetchAheadBytes / sizeof(Key));
          visit(inRegister(load<V>(at)));
        });
      }
    }
  }
};

template <class V, class AnyGroup, class Encode>
HIPSORT_INLINE V leastEncoded(const AnyGroup& group, const Encode& encode) {
  // Two minima take turns, since each step must wait for the last one of its own.
  V least = splat<V>(Bounds<ElementOf<V>>{}.high);
  V other = least;
  group.template read<V>([&](V bits) HIPSORT_INLINE_LAMBDA {
    const V next = min(least, encode(bits));
    least = other;
    other = next;
  });
  return min(least, other);
}

// Encoding every float would cost more than reading it. Three extremes of the raw bits hold both
// ends of the order, and show whether there is a NaN.
template <class V>
struct FloatExtremes {
  V farthest;  // The best, in a lane that has a key on the wanted side of zero.
  V nearest;   // The best in any other lane.
  V isFarthest;
  bool hasNan;
};

template <class V, class AnyGroup, class Key>
HIPSORT_INLINE FloatExtremes<V> extremesOf(const AnyGroup& group, const Codec<Key>& codec) {
  V signedMin = splat<V>(Bounds<ElementOf<V>>{}.high);
  V signedMax = splat<V>(Bounds<ElementOf<V>>{}.low);
  auto unsignedMax = asUnsigned(V{});
  group.template read<V>([&](V bits) HIPSORT_INLINE_LAMBDA {
    signedMin = min(signedMin, bits);
    signedMax = max(signedMax, bits);
    unsignedMax = max(unsignedMax, asUnsigned(bits));
  });
  const V mostNegative = as<ElementOf<V>>(unsignedMax);
  const V farthest = codec.flip != 0 ? signedMax : mostNegative;
  return {farthest, signedMin, (farthest ^ codec.flip) < 0,
          anyLane(max(signedMax, mostNegative & codec.kMagnitude) > codec.infinity)};
}

template <class V, class AnyGroup, class Key>
HIPSORT_INLINE V leastOfFloats(const AnyGroup& group, const Codec<Key>& codec) {
  const auto [farthest, nearest, isFarthest, hasNan] = extremesOf<V>(group, codec);
  if (hasNan) return leastEncoded<V>(group, [&](V bits) { return codec.encode(bits); });
  return codec.encodeNumbers(isFarthest != 0 ? farthest : nearest);
}

template <bool Masked, class Key>
void findLeastOfGroups(Keys<Key> keys, KeyMask<Key> mask, size_t groupSize, Ordinal<Key>* least) {
  using V = Vec<typename Codec<Key>::Bits>;
  const Codec<Key> codec(keys.order);
  const auto groupAt = [&](size_t first) HIPSORT_INLINE_LAMBDA {
    return Group<Key, Masked>{keys.data + first, groupSize, mask.from(first)};
  };
  size_t first = 0;
  // While each group has a key on the wanted side of zero, `nearest` is unused, which saves a third
  // of the work.
  for (; codec.isFloat() && first + groupSize <= keys.count; first += groupSize) {
    const FloatExtremes<V> extremes = extremesOf<V>(groupAt(first), codec);
    if (extremes.hasNan || !anyLane(extremes.isFarthest)) break;
    *least++ = leastLane(codec.encodeNumbers(extremes.farthest));
  }
  for (; first + groupSize <= keys.count; first += groupSize) {
    *least++ =
        leastLane(codec.isFloat()
                      ? leastOfFloats<V>(groupAt(first), codec)
                      : leastEncoded<V>(groupAt(first), [&](V bits) { return bits ^ codec.flip; }));
  }
}

template <class Key>
void leastOfGroups(Keys<Key> keys, KeyMask<Key> mask, size_t groupSize, Ordinal<Key>* least) {
  if (mask.words != nullptr) return findLeastOfGroups<true>(keys, mask, groupSize, least);
  findLeastOfGroups<false>(keys, mask, groupSize, least);
}

template <class Key, class T = Ordinal<Key>>
void leastOfColumns(Keys<Key> keys, size_t columns, T* least) {
  constexpr Constant<kLanes<T>> kStep;
  const Codec<Key> codec(keys.order);
  for (size_t first = 0; first + columns <= keys.count; first += columns) {
    for (size_t i = 0; i < columns; i += kStep) {
      const auto ordinals = codec.loadOrdinals(keys.data + first + i, kStep);
      store(least + i, first == 0 ? ordinals : min(ordinals, load<Vec<T>>(least + i)));
    }
  }
}

template <class T>
size_t findUpTo(const T* ordinals, size_t count, T limit) {
  size_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const size_t above =
        __builtin_ctz(~greaterBits(load<Vec<T>>(ordinals + i), splat<Vec<T>>(limit)));
    if (above < kLanes<T>) return i + above;
  }
  while (i < count && ordinals[i] > limit) ++i;
  return i;
}

// Writes a whole vector, of which only the lanes up to `limit` count.
template <class T, class V>
HIPSORT_INLINE void appendUpTo(T limit, V ordinals, V positions, Candidates<T>& to) {
  if constexpr (kLanesOf<V> == 1) {
    to.ordinals[to.count] = ordinals[0];
    to.positions[to.count] = positions[0];
    to.count += ordinals[0] <= limit ? 1 : 0;
  } else {
    const unsigned above = greaterBits(ordinals, splat<V>(limit));
    store(to.ordinals + to.count, dropLanes(ordinals, above));
    store(to.positions + to.count, dropLanes(positions, above));
    to.count += kLanesOf<V> - countBits(above);
  }
}

template <class Key, class T = Ordinal<Key>>
void collect(Keys<Key> keys, size_t firstPosition, T limit, Candidates<T>& candidates) {
  const Codec<Key> codec(keys.order);
  Candidates<T> found = candidates;
  forEachVector<kLanes<T>>(keys.count, [&]<size_t N>(size_t i, Constant<N> lanes) {
    const auto positions = laneNumbers<Vec<T, N>>() + static_cast<T>(firstPosition + i);
    appendUpTo(limit, codec.loadOrdinals(keys.data + i, lanes), positions, found);
  });
  candidates.count = found.count;
}

// The same where few keys meet the limit: it marks them in a word, and appends them one by one.
template <class Key, class T = Ordinal<Key>>
void collectFew(Keys<Key> keys, size_t firstPosition, T limit, Candidates<T>& candidates) {
  constexpr size_t kBlock = 64;
  constexpr int kFew = 4;
  constexpr Constant<kLanes<T>> kStep;
  const Codec<Key> codec(keys.order);
  Candidates<T> found = candidates;
  for (size_t first = 0; first < keys.count; first += kBlock) {
    T ordinals[kBlock];
    uint64_t above = 0;
    unroll<kBlock / kStep>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      const auto vector = codec.loadOrdinals(keys.data + first + i * kStep, kStep);
      store(ordinals + i * kStep, vector);
      above |= uint64_t{greaterBits(vector, splat<Vec<T>>(limit))} << i * kStep;
    });
    const auto start = static_cast<T>(firstPosition + first);
    if (__builtin_popcountll(~above) > kFew) [[unlikely]] {
      for (size_t i = 0; i < kBlock; i += kStep) {
        const auto positions = laneNumbers<Vec<T>>() + static_cast<T>(start + i);
        appendUpTo(limit, load<Vec<T>>(ordinals + i), positions, found);
      }
      continue;
    }
    for (uint64_t left = ~above; left != 0; left &= left - 1) {
      const int i = __builtin_ctzll(left);
      found.ordinals[found.count] = ordinals[i];
      found.positions[found.count++] = start + i;
    }
  }
  candidates.count = found.count;
}

template <bool IsFloat, class Key, class T = Ordinal<Key>>
void sieveKeys(Keys<Key> keys, Bounds<T> bounds, T* ordinals, Sieved& counts) {
  using V = Vec<T>;
  const Codec<Key> codec(keys.order);
  constexpr Constant<kLanes<T>> kStep;
  const T lastNumber = IsFloat ? codec.nanOrdinal - 1 : Bounds<T>{}.high;
  // With their signs flipped, distances from the lower bound compare as signed integers.
  constexpr auto kSign = KeyOrder<std::make_unsigned_t<T>>::kSign;
  const auto origin = bounds.low ^ kSign;
  const V span = splat<V>(static_cast<T>(distance(bounds.low, bounds.high) ^ kSign));
  T* to = ordinals + counts.kept;
  V below{};
  V nans{};
  size_t i = 0;
  for (; i + kStep <= keys.count; i += kStep) {
    __builtin_prefetch(keys.data + i + kFetchAheadBytes / sizeof(Key));
    const V bits = inRegister(codec.loadBits(keys.data + i, kStep));
    const V next = IsFloat ? codec.encode(bits) : bits ^ codec.flip;
    const unsigned outside = greaterBits(as<T>(asUnsigned(next) - origin), span);
    store(to, dropLanes(next, outside));
    to += kStep - countBits(outside);
    below = next < bounds.low ? below + 1 : below;
    if constexpr (IsFloat) nans = next > lastNumber ? nans + 1 : nans;
  }
  const auto total = [](V lanes) { return foldLanes(lanes, [](V a, V b) { return a + b; }); };
  size_t belowCount = total(below);
  size_t nanCount = total(nans);
  for (; i < keys.count; ++i) {
    const T next = *to = codec.loadOrdinals(keys.data + i, Constant<1>{})[0];
    to += distance(bounds.low, next) <= distance(bounds.low, bounds.high) ? 1 : 0;
    belowCount += next < bounds.low ? 1 : 0;
    nanCount += next > lastNumber ? 1 : 0;
  }
  counts = {counts.below + belowCount, static_cast<size_t>(to - ordinals), counts.nans + nanCount};
}

template <class Key, class T = Ordinal<Key>>
void sieve(Keys<Key> keys, Bounds<T> bounds, T* ordinals, Sieved& counts) {
  const auto own = keys.order.floatMask != 0 ? sieveKeys<true, Key> : sieveKeys<false, Key>;
  own(keys, bounds, ordinals, counts);
}

template <class T>
void keepUpTo(T limit, Candidates<T>& candidates) {
  Candidates<T> kept = {candidates.ordinals, candidates.positions, 0};
  forEachVector<kLanes<T>>(candidates.count, [&]<size_t N>(size_t i, Constant<N>) {
    appendUpTo(limit, load<Vec<T, N>>(kept.ordinals + i), load<Vec<T, N>>(kept.positions + i),
               kept);
  });
  candidates.count = kept.count;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
