// KeyOrder for vectors: turns keys into ordinals and back.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

// Lanes may be wider than the keys, which are then sign-extended, as are these constants.
template <class Key>
struct Codec {
  using Bits = std::make_signed_t<Key>;
  static constexpr auto kMagnitude = static_cast<Bits>(KeyOrder<Key>::kMagnitude);

  Bits negativeFlip;
  Bits zeroShift;
  Bits flip;
  Bits infinity;
  Bits nanOrdinal;
  Bits quietNan;
  Bits mirroredBelow = isFloat() ? 0 : Bounds<Bits>{}.low;

  explicit Codec(const KeyOrder<Key>& order)
      : negativeFlip(static_cast<Bits>(order.floatMask & kMagnitude)),
        zeroShift(static_cast<Bits>(order.zeroShift)),
        flip(static_cast<Bits>(order.flip ^ KeyOrder<Key>::kSign)),
        infinity(static_cast<Bits>(order.infinity)),
        nanOrdinal(static_cast<Bits>(order.nanKey ^ KeyOrder<Key>::kSign)),
        quietNan(static_cast<Bits>(order.quietNan)) {}

  bool isFloat() const { return negativeFlip != 0; }

  template <class V>
  HIPSORT_INLINE static V signsOf(V bits) {
    if constexpr (kIsSse2) return bits >> (8 * sizeof(ElementOf<V>) - 1);
    return bits < 0;
  }

  template <class V>
  HIPSORT_INLINE V ifNan(V bits, Bits yes, V no) const {
    if constexpr (kIsSse2) return no ^ ((no ^ yes) & signsOf(infinity - (bits & kMagnitude)));
    return (bits & kMagnitude) > infinity ? splat<V>(yes) : no;
  }

  // Right for everything but NaN.
  template <class V>
  HIPSORT_INLINE V encodeNumbers(V bits) const {
    if constexpr (kVectorBytes == 64) {
      // The same in fewer steps, where a subtraction can be masked.
      const auto mirror =
          asUnsigned(splat<V>(Bounds<Bits>{}.low)) + asUnsigned(splat<V>(zeroShift - 1));
      const V mirrored = as<ElementOf<V>>(mirror - asUnsigned(bits));
      return (bits < mirroredBelow ? mirrored : bits) ^ flip;
    }
    const V negative = signsOf(bits);
    return ((bits ^ (negative & negativeFlip)) + (negative & zeroShift)) ^ flip;
  }

  template <class V>
  HIPSORT_INLINE V encode(V bits) const {
    return ifNan(bits, nanOrdinal, encodeNumbers(bits));
  }

  // Calls body(encode) with a function like encode(), which for integers skips the floats' steps.
  template <class Body>
  HIPSORT_INLINE auto withEncoder(const Body& body) const {
    if (isFloat()) return body([&](auto bits) HIPSORT_INLINE_LAMBDA { return encode(bits); });
    return body([&](auto bits) HIPSORT_INLINE_LAMBDA { return bits ^ flip; });
  }

  template <class V>
  HIPSORT_INLINE V decode(V ordinals) const {
    const V ordered = ordinals ^ flip;
    const V bits = ordered ^ (signsOf(ordered) & negativeFlip);
    return ifNan(bits, quietNan, bits);
  }

  template <size_t N>
  HIPSORT_INLINE static auto loadBits(const Key* keys, Constant<N> /*lanes*/) {
    return convert<Ordinal<Key>>(load<Vec<Bits, N>>(keys));
  }

  template <size_t N>
  HIPSORT_INLINE auto loadOrdinals(const Key* keys, Constant<N> lanes) const {
    return encode(loadBits(keys, lanes));
  }
};

template <class Key>
void encode(Keys<Key> keys, Ordinal<Key>* ordinals) {
  const Codec<Key> codec(keys.order);
  codec.withEncoder([&](const auto& encoded) HIPSORT_INLINE_LAMBDA {
    forEachVector<kLanes<Ordinal<Key>>>(keys.count, [&](size_t i, auto lanes) {
      store(ordinals + i, encoded(codec.loadBits(keys.data + i, lanes)));
    });
  });
}

template <class Key>
void decode(const Ordinal<Key>* ordinals, size_t count, const KeyOrder<Key>& order, Key* keys) {
  const Codec<Key> codec(order);
  forEachVector<kLanes<Ordinal<Key>>>(count, [&]<size_t N>(size_t i, Constant<N>) {
    const auto own = load<Vec<Ordinal<Key>, N>>(ordinals + i);
    const auto bits = codec.isFloat() ? codec.decode(own) : own ^ codec.flip;
    store(keys + i, convert<typename Codec<Key>::Bits>(bits));
  });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
