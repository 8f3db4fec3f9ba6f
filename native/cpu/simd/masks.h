// Loops that move elements, or bits, by a mask.
#pragma once

#include "cpu/simd/intrinsics.h"
#include "cpu/simd/ordinal.h"
#include "ops/mask.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Key>
void keepClear(const Key* keys, size_t count, const uint32_t* mask, size_t firstBit, Key* to,
               const Key* end) {
  using Lane = Ordinal<Key>;
  constexpr size_t kCount = kLanes<Lane>;
  for (size_t first = 0; first < count; first += kMaskBits) {
    const size_t own = count - first < kMaskBits ? count - first : kMaskBits;
    const uint32_t bits = bitsAt(mask, firstBit + first, own);
    // Whole vectors are stored, so there must be room for all of a word's keys.
    if (own == kMaskBits && to + kMaskBits <= end) {
      unroll<kMaskBits / kCount>([&](auto part) HIPSORT_INLINE_LAMBDA {
        const unsigned set = bits >> part * kCount & lowBits(kCount);
        const auto lanes = convert<Lane>(load<Vec<Key, kCount>>(keys + first + part * kCount));
        store(to, convert<Key>(splitLanes(lanes, set)));
        to += kCount - countBits(set);
      });
      continue;
    }
    for (uint32_t clear = ~bits & lowBits(own); clear != 0 && to < end; clear &= clear - 1) {
      *to++ = keys[first + __builtin_ctz(clear)];
    }
  }
}

inline uint32_t gatherBits(const uint32_t* mask, uint32_t firstBit, uint32_t width,
                           const int32_t* indices) {
  using Lanes = Vec<uint32_t>;
  uint32_t bits = 0;
  unroll<kMaskBits / kLanes<uint32_t>>([&](auto part) HIPSORT_INLINE_LAMBDA {
    const auto own = load<Lanes>(indices + part * kLanes<uint32_t>);
    const Lanes at = min(own, splat<Lanes>(width - 1)) + firstBit;
    const Lanes number = at / kMaskBits;
#if HIPSORT_VECTOR_BYTES == 64
    const auto words = as<uint32_t>(
        _mm512_mask_i32gather_epi32(__m512i{}, 0xFFFF, as<long long>(number), mask, 4));
#elif HIPSORT_VECTOR_BYTES == 32
    const auto words = as<uint32_t>(
        _mm256_i32gather_epi32(reinterpret_cast<const int*>(mask), as<long long>(number), 4));
#else
    const Lanes words{mask[number[0]], mask[number[1]], mask[number[2]], mask[number[3]]};
#endif
    const Lanes isSetOrOutside = (words >> at % kMaskBits | as<uint32_t>(own >= width)) & 1;
    bits |= greaterBits(as<int32_t>(isSetOrOutside), Vec<int32_t>{}) << part * kLanes<uint32_t>;
  });
  return bits;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
