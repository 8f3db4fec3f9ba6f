// The test of Comparer::inRange, straight to bits.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class T>
void inRange(const T* keys, size_t words, ValueRange<std::make_unsigned_t<T>> range,
             uint32_t* mask) {
  using V = Vec<T>;
  constexpr auto kSign = KeyOrder<std::make_unsigned_t<T>>::kSign;
  // With their signs flipped, distances compare as signed integers.
  const auto low = range.low ^ kSign;
  const V span = splat<V>(static_cast<T>(range.span ^ kSign));
  for (size_t word = 0; word < words; ++word, keys += kMaskBits) {
    uint32_t outside = 0;
    unroll<kMaskBits / kLanes<T>>([&](size_t part) HIPSORT_INLINE_LAMBDA {
      const T* own = keys + part * kLanes<T>;
      if (part * kVectorBytes % kWidestVectorBytes == 0)
        __builtin_prefetch(own + kFetchAheadBytes / sizeof(T));
      const V bits = inRegister(load<V>(own));
      const V ordered = bits ^ ((bits < 0) & static_cast<T>(range.magnitude));
      outside |= greaterBits(as<T>(asUnsigned(ordered) - low), span) << part * kLanes<T>;
    });
    mask[word] = ~outside;
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
