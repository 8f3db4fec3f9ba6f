// The comparisons and shuffles that the compiler's vector types can't express.
//
//   greaterBits(a, b)    bit i is set where a[i] > b[i]
//   splitLanes(v, bits)  the lanes without a bit come first and keep their order; the rest follow
//   dropLanes(v, bits)   the same, but anything may follow
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "cpu/simd/vector.h"

namespace hipsort::cpu::HIPSORT_ISA {

// For each set of bits, the shuffle that splitLanes needs, where a lane is `Parts` shuffle units.
template <class Index, size_t Lanes, size_t Parts>
struct SplitTable {
  alignas(64) Index shuffles[1 << Lanes][Lanes * Parts] = {};

  constexpr SplitTable() {
    for (size_t bits = 0; bits < 1 << Lanes; ++bits) {
      size_t next = 0;
      for (size_t side = 0; side < 2; ++side) {
        for (size_t unit = 0; unit < Lanes * Parts; ++unit) {
          if ((bits >> unit / Parts & 1) == side) shuffles[bits][next++] = static_cast<Index>(unit);
        }
      }
    }
  }
};

template <class Index, size_t Lanes, size_t Parts = 1>
inline constexpr SplitTable<Index, Lanes, Parts> kSplit;

#if HIPSORT_VECTOR_BYTES == 64

HIPSORT_INLINE unsigned greaterBits(Vec<int32_t> a, Vec<int32_t> b) {
  return _mm512_cmpgt_epi32_mask(as<long long>(a), as<long long>(b));
}

HIPSORT_INLINE unsigned greaterBits(Vec<int64_t> a, Vec<int64_t> b) {
  return _mm512_cmpgt_epi64_mask(as<long long>(a), as<long long>(b));
}

// Compresses in registers, since compressing straight to memory is very slow on Zen 4.
HIPSORT_INLINE Vec<int32_t> splitLanes(Vec<int32_t> vector, unsigned bits) {
  const __m512i lanes = as<long long>(vector);
  const auto mask = static_cast<__mmask16>(bits);
  const auto upper = swapLanes<15>(as<int32_t>(_mm512_mask_compress_epi32(lanes, mask, lanes)));
  return as<int32_t>(_mm512_mask_compress_epi32(as<long long>(upper), _mm512_knot(mask), lanes));
}

HIPSORT_INLINE Vec<int64_t> splitLanes(Vec<int64_t> vector, unsigned bits) {
  // The shuffle reads the low three bits of each index, so shifting each byte into place will do.
  const auto bytes = splat<Vec<uint64_t>>(load<uint64_t>(kSplit<uint8_t, 8>.shuffles[bits]));
  const __m512i shuffle = as<long long>(bytes >> laneNumbers<Vec<uint64_t>>() * 8);
  return as<int64_t>(_mm512_maskz_permutexvar_epi64(0xFF, shuffle, as<long long>(vector)));
}

#elif HIPSORT_VECTOR_BYTES == 32

HIPSORT_INLINE unsigned greaterBits(Vec<int32_t> a, Vec<int32_t> b) {
  return _mm256_movemask_ps(as<float>(a > b));
}

HIPSORT_INLINE unsigned greaterBits(Vec<int64_t> a, Vec<int64_t> b) {
  return _mm256_movemask_pd(as<double>(a > b));
}

template <class V>
HIPSORT_INLINE V splitLanes(V vector, unsigned bits) {
  const auto shuffle = load<__m256i>(kSplit<int32_t, kLanesOf<V>, 8 / kLanesOf<V>>.shuffles[bits]);
  return as<ElementOf<V>>(_mm256_permutevar8x32_epi32(as<long long>(vector), shuffle));
}

HIPSORT_INLINE Vec<double> min(Vec<double> a, Vec<double> b) { return _mm256_min_pd(a, b); }
HIPSORT_INLINE Vec<double> max(Vec<double> a, Vec<double> b) { return _mm256_max_pd(a, b); }

#else

template <class V>
HIPSORT_INLINE unsigned greaterBits(V a, V b) {
#ifdef __SSE2__
  if constexpr (kLanesOf<V> == 2) {
    // The sign of b - a, unless that overflows.
    const V difference = as<int64_t>(asUnsigned(b) - asUnsigned(a));
    return _mm_movemask_pd(as<double>(difference ^ ((a ^ b) & (difference ^ b))));
  }
  return _mm_movemask_ps(as<float>(a > b));
#else
  const V weights = (a > b) & (splat<V>(1) << laneNumbers<V>());
  return static_cast<unsigned>(unionOfLanes(weights));
#endif
}

template <class V>
HIPSORT_INLINE V splitLanes(V vector, unsigned bits) {
#ifdef __aarch64__
  const uint8_t* shuffle = kSplit<uint8_t, kLanesOf<V>, sizeof(ElementOf<V>)>.shuffles[bits];
  return as<ElementOf<V>>(vqtbl1q_u8(load<uint8x16_t>(&vector), vld1q_u8(shuffle)));
#else
  V split = {};
  unroll<kLanesOf<V>>([&](size_t lane) {
    split[lane] = vector[kSplit<uint8_t, kLanesOf<V>>.shuffles[bits][lane]];
  });
  return split;
#endif
}

#endif

template <class V>
HIPSORT_INLINE V dropLanes(V vector, unsigned bits) {
#if HIPSORT_VECTOR_BYTES == 64
  const __m512i lanes = as<long long>(vector);
  return as<ElementOf<V>>(
      kLanesOf<V> == 16 ? _mm512_mask_compress_epi32(lanes, static_cast<__mmask16>(~bits), lanes)
                        : _mm512_mask_compress_epi64(lanes, static_cast<__mmask8>(~bits), lanes));
#else
  return splitLanes(vector, bits);
#endif
}

// Lane i takes lane from[i], of 32 bits.
template <class V>
HIPSORT_INLINE V takeLanes(V vector, Vec<uint32_t> from) {
  static_assert(sizeof(ElementOf<V>) == 4);
#if HIPSORT_VECTOR_BYTES == 64
  return as<ElementOf<V>>(
      _mm512_maskz_permutexvar_epi32(0xFFFF, as<long long>(from), as<long long>(vector)));
#elif HIPSORT_VECTOR_BYTES == 32
  return as<ElementOf<V>>(_mm256_permutevar8x32_epi32(as<long long>(vector), as<long long>(from)));
#elif defined(__aarch64__)
  const Vec<uint32_t> bytes = from * 0x04040404 + 0x03020100;
  return as<ElementOf<V>>(vqtbl1q_u8(load<uint8x16_t>(&vector), load<uint8x16_t>(&bytes)));
#else
  return V{vector[from[0]], vector[from[1]], vector[from[2]], vector[from[3]]};
#endif
}

// Lane i comes from `set` if `bits` has bit i, and else from `clear`.
template <class V>
HIPSORT_INLINE V selectLanes(uint64_t bits, V set, V clear) {
  using Lane = ElementOf<V>;
#if HIPSORT_VECTOR_BYTES == 64
  const __m512i a = as<long long>(clear);
  const __m512i b = as<long long>(set);
  if constexpr (sizeof(Lane) == 1) return as<Lane>(_mm512_mask_blend_epi8(bits, a, b));
  if constexpr (sizeof(Lane) == 2)
    return as<Lane>(_mm512_mask_blend_epi16(static_cast<__mmask32>(bits), a, b));
  if constexpr (sizeof(Lane) == 4)
    return as<Lane>(_mm512_mask_blend_epi32(static_cast<__mmask16>(bits), a, b));
  return as<Lane>(_mm512_mask_blend_epi64(static_cast<__mmask8>(bits), a, b));
#else
  // Each lane gets the part of `bits` that holds its own, and tests that. Wide lanes do so in
  // halves.
  constexpr size_t kHalves = sizeof(Lane) == 8 ? 2 : 1;
  using Bits = Vec<std::conditional_t<kHalves == 2, uint32_t, std::make_unsigned_t<Lane>>>;
  constexpr size_t kPerLane = 8 * sizeof(Lane);
  return [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    Bits parts = splat<Bits>(static_cast<ElementOf<Bits>>(bits));
    if constexpr (kPerLane == 8) {
      const auto bytes = as<uint8_t>(splat<Vec<uint32_t>>(static_cast<uint32_t>(bits)));
      parts = __builtin_shufflevector(bytes, bytes, (I / 16 * 16 + I / 8)...);
    }
    const Bits own{static_cast<ElementOf<Bits>>(1U << I / kHalves % kPerLane)...};
    return as<Lane>((parts & own) == own ? as<ElementOf<Bits>>(set) : as<ElementOf<Bits>>(clear));
  }(std::make_index_sequence<kLanesOf<Bits>>{});
#endif
}

// AVX2 has a minimum and maximum of doubles, but not of 64-bit integers.
inline constexpr bool kDoublesSortFaster = kVectorBytes == 32;

HIPSORT_INLINE size_t countBits(unsigned bits) {
  if constexpr (kVectorBytes > 16) return __builtin_popcount(bits);
  // Four lanes at most, and no instruction to rely on: a table of 16 nibbles.
  return 0x4332322132212110U >> 4 * bits & 7;
}

// Keeps g++ from loading a vector again for each instruction that uses it.
template <class V>
HIPSORT_INLINE V inRegister(V vector) {
#if HIPSORT_VECTOR_BYTES > 16
  asm("" : "+v"(vector));
#endif
  return vector;
}

// Whether a comparison held in any lane.
template <class V>
HIPSORT_INLINE bool anyLane(V mask) {
#if HIPSORT_VECTOR_BYTES == 64
  return _mm512_test_epi32_mask(as<long long>(mask), as<long long>(mask)) != 0;
#elif HIPSORT_VECTOR_BYTES == 32
  return _mm256_movemask_epi8(as<long long>(mask)) != 0;
#else
  return (as<uint64_t>(mask)[0] | as<uint64_t>(mask)[1]) != 0;
#endif
}

}  // namespace hipsort::cpu::HIPSORT_ISA
