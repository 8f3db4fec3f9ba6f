// The test of Comparer::inRange, straight to bits.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class T>
void inRange(const T* keys, size_t rows, size_t width, ValueRange<std::make_unsigned_t<T>> range,
             bool inverted, uint32_t* mask) {
  using V = Vec<T>;
  constexpr auto kSign = KeyOrder<std::make_unsigned_t<T>>::kSign;
  // With their signs flipped, distances compare as signed integers.
  const auto low = range.low ^ kSign;
  const V span = splat<V>(static_cast<T>(range.span ^ kSign));
  const auto outsideAt = [&](const T* own) HIPSORT_INLINE_LAMBDA {
    const V bits = inRegister(load<V>(own));
    const V ordered = bits ^ ((bits < 0) & static_cast<T>(range.magnitude));
    return greaterBits(as<T>(asUnsigned(ordered) - low), span);
  };
  const uint32_t flip = inverted ? 0 : ~0U;
  const size_t rest = width % kMaskBits;
  for (size_t row = 0; row < rows; ++row, keys += rest) {
    for (size_t word = 0; word < width / kMaskBits; ++word, keys += kMaskBits) {
      uint32_t outside = 0;
      unroll<kMaskBits / kLanes<T>>([&](size_t part) HIPSORT_INLINE_LAMBDA {
        const T* own = keys + part * kLanes<T>;
        if (part * kVectorBytes % kWidestVectorBytes == 0)
          __builtin_prefetch(own + kFetchAheadBytes / sizeof(T));
        outside |= outsideAt(own) << part * kLanes<T>;
      });
      *mask++ = outside ^ flip;
    }
    if (rest == 0) continue;
    uint32_t outside = 0;
    for (size_t at = 0; at < rest; at += kLanes<T>) {
      __builtin_prefetch(keys + at + kFetchAheadBytes / sizeof(T));
      outside |= outsideAt(keys + at) << at;
    }
    *mask++ = (outside ^ flip) & lowBits(rest);
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
