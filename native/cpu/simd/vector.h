// Vectors of any length, as far as the compiler's own vector types go. Intrinsics add the rest.
//
// This folder is compiled once for each instruction set, into the namespace HIPSORT_ISA. A function
// from outside it must be inlined here: the linker could otherwise give an AVX copy of it to
// everyone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#define HIPSORT_INLINE [[gnu::always_inline]] inline
#define HIPSORT_INLINE_LAMBDA __attribute__((always_inline))

namespace hipsort::cpu::HIPSORT_ISA {

inline constexpr size_t kVectorBytes = HIPSORT_VECTOR_BYTES;

// SSE2 has no comparison of 64-bit lanes, and no shuffle or shift that differs by lane.
#if defined(__SSE2__) && !defined(__SSE4_2__)
inline constexpr bool kIsSse2 = true;
#else
inline constexpr bool kIsSse2 = false;
#endif

// The processor's own prefetching falls behind a loop that stops often.
inline constexpr size_t kFetchAheadBytes = 2048;

template <class T>
inline constexpr size_t kLanes = kVectorBytes / sizeof(T);

template <class T, size_t N>
struct VectorType {
  using Type [[gnu::vector_size(N * sizeof(T))]] = T;
};

template <class T, size_t N = kLanes<T>>
using Vec = typename VectorType<T, N>::Type;

template <class V>
using ElementOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class V>
inline constexpr size_t kLanesOf = sizeof(V) / sizeof(ElementOf<V>);

template <size_t N>
using Constant = std::integral_constant<size_t, N>;

// Calls `body` with each Constant below N.
template <size_t N, class Body>
HIPSORT_INLINE void unroll(const Body& body) {
  [&]<size_t... I>(std::index_sequence<I...>)
      HIPSORT_INLINE_LAMBDA { (body(Constant<I>{}), ...); }(std::make_index_sequence<N>{});
}

// Calls body(first, lanes) for whole vectors of N lanes, then for single lanes.
template <size_t N, class Body>
HIPSORT_INLINE void forEachVector(size_t count, const Body& body) {
  size_t first = 0;
  for (; first + N <= count; first += N) body(first, Constant<N>{});
  for (; first < count; ++first) body(first, Constant<1>{});
}

template <class V>
HIPSORT_INLINE V load(const void* from) {
  V vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
HIPSORT_INLINE void store(void* to, V vector) {
  std::memcpy(to, &vector, sizeof vector);
}

template <class V>
HIPSORT_INLINE V splat(ElementOf<V> value) {
  return V{} + value;
}

template <class V>
HIPSORT_INLINE V laneNumbers() {
  return []<size_t... I>(std::index_sequence<I...>) {
    return V{static_cast<ElementOf<V>>(I)...};
  }(std::make_index_sequence<kLanesOf<V>>{});
}

template <class V>
HIPSORT_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
HIPSORT_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

// The same bits, as lanes of another type.
template <class T, class V>
HIPSORT_INLINE auto as(V vector) {
  return __builtin_bit_cast(Vec<T, sizeof(V) / sizeof(T)>, vector);
}

template <class V>
HIPSORT_INLINE auto asUnsigned(V vector) {
  return as<std::make_unsigned_t<ElementOf<V>>>(vector);
}

// Widens or truncates each lane. Bytes go by way of 16 bits, or g++ takes them one at a time.
template <class T, class V>
HIPSORT_INLINE auto convert(V vector) {
  constexpr size_t kFrom = sizeof(ElementOf<V>);
  if constexpr ((kFrom == 1 && sizeof(T) > 2) || (kFrom > 2 && sizeof(T) == 1)) {
    return convert<T>(convert<int16_t>(vector));
  } else {
    return __builtin_convertvector(vector, Vec<T, kLanesOf<V>>);
  }
}

// Lane i takes lane i ^ Mask.
template <size_t Mask, class V>
HIPSORT_INLINE V swapLanes(V vector) {
  return [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    return __builtin_shufflevector(vector, vector, (I ^ Mask)...);
  }(std::make_index_sequence<kLanesOf<V>>{});
}

// Lanes whose number has `Bit` come from `set`, the others from `clear`.
template <size_t Bit, class V>
HIPSORT_INLINE V blendLanes(V clear, V set) {
  return [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    return __builtin_shufflevector(clear, set, ((I & Bit) != 0 ? I + sizeof...(I) : I)...);
  }(std::make_index_sequence<kLanesOf<V>>{});
}

// Trades the lanes of `a` whose number has `Bit` for the lanes of `b` whose number lacks it.
template <size_t Bit, class V>
HIPSORT_INLINE void tradeLanes(V& a, V& b) {
  [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    constexpr size_t kB = sizeof...(I);
    const V first = __builtin_shufflevector(a, b, ((I & Bit) != 0 ? kB + I - Bit : I)...);
    b = __builtin_shufflevector(a, b, ((I & Bit) != 0 ? kB + I : I + Bit)...);
    a = first;
  }(std::make_index_sequence<kLanesOf<V>>{});
}

template <class V, class Combine, size_t Distance = kLanesOf<V> / 2>
HIPSORT_INLINE ElementOf<V> foldLanes(V vector, const Combine& combine) {
  if constexpr (Distance == 0) {
    return vector[0];
  } else {
    return foldLanes<V, Combine, Distance / 2>(combine(vector, swapLanes<Distance>(vector)),
                                               combine);
  }
}

template <class V>
HIPSORT_INLINE ElementOf<V> leastLane(V vector) {
  return foldLanes(vector, [](V a, V b) { return min(a, b); });
}

template <class V>
HIPSORT_INLINE ElementOf<V> greatestLane(V vector) {
  return foldLanes(vector, [](V a, V b) { return max(a, b); });
}

template <class V>
HIPSORT_INLINE ElementOf<V> unionOfLanes(V vector) {
  return foldLanes(vector, [](V a, V b) { return a | b; });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
