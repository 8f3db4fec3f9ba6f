// The arithmetic of scores and softmax that the compiler's vector types can't express.
//
//   fused(a, b, c)        a × b + c, in one step where the processor has it
//   widenFloat16(from)    a vector of floats, from as many float16
//   widenInt8<T>(from)    a vector of T, from as many int8
//   toDoubles(floats)     a vector of doubles, from as many floats
//   zeroExtended(from)    a vector of uint64, from as many narrower integers
//   pairProducts(a, b)    the sum of each two neighbouring products of int8 values
//   bitCounts(bytes)      lanes that add up to the number of set bits
#pragma once

#if HIPSORT_VECTOR_BYTES > 16
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "common/half.h"
#include "cpu/simd/vector.h"

namespace hipsort::cpu::HIPSORT_ISA {

using Floats = Vec<float>;
using Bytes = Vec<uint8_t>;

#if HIPSORT_VECTOR_BYTES > 16

#if HIPSORT_VECTOR_BYTES == 64
#define HIPSORT_X86(name) _mm512_##name
// g++ 12 warns of the unmasked forms' undefined source.
#define HIPSORT_X86_MASKED(name, ...) _mm512_maskz_##name(-1, __VA_ARGS__)
inline constexpr size_t kRegisters = 32;
#else
#define HIPSORT_X86(name) _mm256_##name
#define HIPSORT_X86_MASKED(name, ...) _mm256_##name(__VA_ARGS__)
inline constexpr size_t kRegisters = 16;
#endif

using HalfVector = Vec<long long, kLanes<long long> / 2>;

HIPSORT_INLINE Floats fused(Floats a, Floats b, Floats c) { return HIPSORT_X86(fmadd_ps)(a, b, c); }

// g++ takes two steps for vector.h's. Both give `b` for NaN.
HIPSORT_INLINE Floats max(Floats a, Floats b) { return HIPSORT_X86_MASKED(max_ps, a, b); }

HIPSORT_INLINE Floats widenFloat16(const void* from) {
  return HIPSORT_X86_MASKED(cvtph_ps, load<HalfVector>(from));
}

HIPSORT_INLINE Floats widenBFloat16(const void* from) {
  return as<float>(as<uint32_t>(HIPSORT_X86_MASKED(cvtepu16_epi32, load<HalfVector>(from))) << 16);
}

template <class T>
HIPSORT_INLINE Vec<T> widenInt8(const void* from) {
  if constexpr (sizeof(T) == 2) {
    return as<T>(HIPSORT_X86_MASKED(cvtepi8_epi16, load<HalfVector>(from)));
  } else {
    const __m128i bytes =
        kVectorBytes == 64 ? load<__m128i>(from) : __m128i{load<long long>(from), 0};
    return convert<T>(as<int32_t>(HIPSORT_X86_MASKED(cvtepi8_epi32, bytes)));
  }
}

HIPSORT_INLINE Vec<double> toDoubles(Vec<float, kLanes<double>> floats) {
  return HIPSORT_X86_MASKED(cvtps_pd, floats);
}

template <class T>
HIPSORT_INLINE Vec<uint64_t> zeroExtended(const T* from) {
  if constexpr (sizeof(T) == 4) {
    return as<uint64_t>(HIPSORT_X86_MASKED(cvtepu32_epi64, load<HalfVector>(from)));
  } else {
    constexpr size_t kBytes = kLanes<uint64_t> * sizeof(T);
    __m128i narrow{};
    if constexpr (kBytes == 16) narrow = load<__m128i>(from);
    if constexpr (kBytes < 16)
      narrow[0] = load<std::conditional_t<kBytes == 8, int64_t, int32_t>>(from);
    return as<uint64_t>(sizeof(T) == 2 ? HIPSORT_X86_MASKED(cvtepu16_epi64, narrow)
                                       : HIPSORT_X86_MASKED(cvtepu8_epi64, narrow));
  }
}

HIPSORT_INLINE Vec<int32_t> pairProducts(Vec<int16_t> a, Vec<int16_t> b) {
  return as<int32_t>(HIPSORT_X86(madd_epi16)(as<long long>(a), as<long long>(b)));
}

HIPSORT_INLINE Vec<int32_t> bitCounts(Bytes bytes) {
  using Words = Vec<long long>;
  const Words table = (laneNumbers<Words>() & 1) * 0x0101010101010101 + 0x0302020102010100;
  const auto ofNibbles = [&](Bytes nibbles) HIPSORT_INLINE_LAMBDA {
    return as<uint8_t>(HIPSORT_X86(shuffle_epi8)(table, as<long long>(nibbles & 15)));
  };
  const Bytes counts = ofNibbles(bytes) + ofNibbles(as<uint8_t>(as<uint16_t>(bytes) >> 4));
  return as<int32_t>(HIPSORT_X86(sad_epu8)(as<long long>(counts), Words{}));
}

#else

// g++ converts two floats one by one, but four in pairs.
HIPSORT_INLINE Vec<double> toDoubles(Vec<float, 2> floats) {
  const Floats padded = as<float>(Vec<uint64_t>{as<uint64_t>(floats)[0]});
  const auto four = __builtin_convertvector(padded, Vec<double, 4>);
  return __builtin_shufflevector(four, four, 0, 1);
}

template <class T>
HIPSORT_INLINE Vec<uint64_t> zeroExtended(const T* from) {
  return Vec<uint64_t>{from[0], from[1]};
}

HIPSORT_INLINE Floats widenBFloat16(const void* from) {
  return as<float>(convert<uint32_t>(load<Vec<uint16_t, 4>>(from)) << 16);
}

// Each byte is repeated to fill its lane, and shifted down with its sign.
template <class T>
HIPSORT_INLINE Vec<T> widenInt8(const void* from) {
  using Narrow = std::conditional_t<sizeof(T) == 2, uint64_t, uint32_t>;
  const auto bytes = as<uint8_t>(Vec<Narrow>{load<Narrow>(from)});
  const auto pairs = as<int16_t>(
      __builtin_shufflevector(bytes, bytes, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7));
  if constexpr (sizeof(T) == 2) {
    return pairs >> 8;
  } else {
    return convert<T>(as<int32_t>(__builtin_shufflevector(pairs, pairs, 0, 0, 1, 1, 2, 2, 3, 3)) >>
                      24);
  }
}

#ifdef __aarch64__

inline constexpr size_t kRegisters = 32;

HIPSORT_INLINE Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

HIPSORT_INLINE Floats widenFloat16(const void* from) {
  return vcvt_f32_f16(load<float16x4_t>(from));
}

HIPSORT_INLINE Vec<int32_t> pairProducts(Vec<int16_t> a, Vec<int16_t> b) {
  return vpaddlq_s16(a * b);
}

HIPSORT_INLINE Vec<int32_t> bitCounts(Bytes bytes) {
  return as<int32_t>(vpaddlq_u16(vpaddlq_u8(vcntq_u8(bytes))));
}

#else

inline constexpr size_t kRegisters = 16;

HIPSORT_INLINE Floats fused(Floats a, Floats b, Floats c) { return a * b + c; }

// As HalfFormat does it.
HIPSORT_INLINE Floats widenFloat16(const void* from) {
  constexpr HalfFormat kFormat = HalfFormat::of(DType::Float16);
  const auto bits = convert<int32_t>(load<Vec<uint16_t, 4>>(from));
  const auto magnitude = (bits & 0x7FFF) << kFormat.shift;
  const auto special = (magnitude >= int32_t{kFormat.infinity}) & 0x7F800000;
  return as<float>(magnitude | special | (bits & 0x8000) << 16) * kFormat.scale;
}

HIPSORT_INLINE Vec<int32_t> pairProducts(Vec<int16_t> a, Vec<int16_t> b) {
  const auto products = as<int32_t>(a * b);
  return (products << 16 >> 16) + (products >> 16);
}

HIPSORT_INLINE Vec<int32_t> bitCounts(Bytes bytes) {
  auto counts = as<uint32_t>(bytes);
  counts -= counts >> 1 & 0x55555555;
  counts = (counts & 0x33333333) + (counts >> 2 & 0x33333333);
  counts = (counts + (counts >> 4)) & 0x0F0F0F0F;
  counts += counts >> 8;
  return as<int32_t>((counts + (counts >> 16)) & 0xFF);
}

#endif
#endif

}  // namespace hipsort::cpu::HIPSORT_ISA
