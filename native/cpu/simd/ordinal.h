// An ordinal is a key of common/key_order.h as a signed integer, which is what vectors compare.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "common/key_order.h"

namespace hipsort::cpu {

// Short keys are widened, so that sorting exists for two widths.
template <class Key>
using Ordinal = std::conditional_t<sizeof(Key) == 8, int64_t, int32_t>;

template <class Key>
constexpr Ordinal<Key> ordinalOf(Key bits, const KeyOrder<Key>& order) {
  return static_cast<std::make_signed_t<Key>>(order.encode(bits) ^ KeyOrder<Key>::kSign);
}

// Keys as the caller holds them, and the order to put them in.
template <class Key>
struct Keys {
  const Key* data;
  size_t count;
  const KeyOrder<Key>& order;

  Keys slice(size_t first, size_t length) const { return {data + first, length, order}; }
};

template <class Key>
inline constexpr KeyOrder<Key> kSignedOrder = {.flip = KeyOrder<Key>::kSign};

template <class T, class Key = std::make_unsigned_t<T>>
Keys<Key> ordinalsAsKeys(const T* ordinals, size_t count) {
  return {reinterpret_cast<const Key*>(ordinals), count, kSignedOrder<Key>};
}

// Inclusive bounds. The default is all that the type can hold.
template <class T>
struct Bounds {
  T low = std::numeric_limits<T>::min();
  T high = std::numeric_limits<T>::max();
};

// What simd/ calls from here is always inlined: see simd/vector.h.
template <class T>
[[gnu::always_inline]] constexpr std::make_unsigned_t<T> distance(T low, T high) {
  return static_cast<std::make_unsigned_t<T>>(high) - static_cast<std::make_unsigned_t<T>>(low);
}

// Steps by the golden ratio, so that samples spread evenly and fall in with no period in the data.
[[gnu::always_inline]] constexpr size_t samplePosition(size_t sample, size_t count) {
  return static_cast<uint32_t>((sample + 1) * 0x9E3779B9U) * count >> 32;
}

// Ordinals that are yet to be sorted, and what is known about them.
template <class T>
struct Subarray {
  T* data = nullptr;
  size_t count = 0;
  Bounds<T> bounds = {};

  // The two sides, once the `lower` ordinals that are at most `pivot` have been moved to the front.
  [[gnu::always_inline]] Subarray lowerSide(size_t lower, T pivot) const {
    return {data, lower, {bounds.low, pivot}};
  }
  [[gnu::always_inline]] Subarray upperSide(size_t lower, T pivot) const {
    return {data + lower, count - lower, {static_cast<T>(pivot + 1), bounds.high}};
  }
};

}  // namespace hipsort::cpu
