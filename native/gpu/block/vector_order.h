// Encodes a vector's keys for comparison alone, in fewer instructions than KeyOrder, and two at a
// time for 16-bit types. It orders them as KeyOrder does with equal zeros, but has no way back.
//
// As signed magnitudes, the NaNs lie beyond both infinities. A rotation of the number circle brings
// them all to one end, where a clamp makes them equal.
#pragma once

#include <algorithm>

#include "common/key_order.h"
#include "gpu/block/aligned_row.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// Puts `other` in place of each element whose bit in `kept` is clear.
template <class Key>
HIPSORT_DEVICE Vector<Key> withOnly(const Vector<Key>& vector, uint32_t kept, Word<Key> other) {
  const auto word = [&](unsigned i) {
    if constexpr (sizeof(Key) >= 4) {
      constexpr unsigned kWords = sizeof(Key) / 4;
      return (kept >> i / kWords & 1) != 0 ? vector.word(i)
                                           : static_cast<uint32_t>(other >> i % kWords * 32);
    } else {
      // Products move each element's bit to its lowest place, and then fill the element with it.
      constexpr unsigned kPerWord = 4 / sizeof(Key);
      constexpr uint32_t kLowest = sizeof(Key) == 2 ? 0x10001 : 0x1010101;
      constexpr uint32_t kSpread = sizeof(Key) == 2 ? 0x8001 : 0x204081;
      const uint32_t own = kept >> i * kPerWord & ((1U << kPerWord) - 1);
      const uint32_t stays = (own * kSpread & kLowest) * KeyOrder<Key>::kLast;
      return (vector.word(i) & stays) | (other * kLowest & ~stays);
    }
  };
  return {{word(0), word(1), word(2), word(3)}};
}

template <class Key>
class VectorOrder {
 public:
  static constexpr unsigned kElements = Vector<Key>::kElements;

  explicit VectorOrder(const KeyOrder<Key>& order)
      : order_(order),
        flip_(spread(order.flip)),
        high_(spread(kLast)),
        worst_(order.decode(kLast)) {
    if (order.floatMask == 0) return;
    signs_ = kPaired ? spread(1) : kSign;
    step_ = order.flip == kSign ? 1 : ~0U;
    const auto [first, last] = std::minmax(
        {order.encode(order.infinity), order.encode(static_cast<Key>(order.infinity | kSign))});
    if (order.nanKey == 0) {
      rotation_ = spread(kLast - last);
      low_ = spread(kLast - last + first - 1);
      worst_ = order.decode(last);
    } else {
      rotation_ = spread(kLast - first + 1);
      high_ = spread(last - first + 1);
    }
  }

  HIPSORT_DEVICE void encode(const Vector<Key>& vector, Word<Key> (&keys)[kElements]) const {
#pragma unroll
    for (unsigned i = 0; i < kElements; ++i) {
      keys[i] = kPaired ? clamped(rotated(vector.word(i / 2))) >> (i % 2 * 16) & kLast
                        : clamped(rotated(vector[i]));
    }
  }

  HIPSORT_DEVICE Word<Key> least(const Vector<Key>& vector) const {
    const auto at = [&](unsigned i) { return rotated(kPaired ? vector.word(i) : vector[i]); };
    Word<Key> least = at(0);
#pragma unroll
    for (unsigned i = 1; i < (kPaired ? kElements / 2 : kElements); ++i) {
      least = lesserOf(least, at(i));
    }
    least = clamped(least);
    return kPaired ? lesser<Word<Key>>(least >> 16, least & kLast) : least;
  }

  // Puts the worst value in place of each element whose bit is clear.
  HIPSORT_DEVICE Vector<Key> masked(const Vector<Key>& vector, uint32_t valid) const {
    return withOnly(vector, valid, worst_);
  }

 private:
  static constexpr bool kPaired = sizeof(Key) == 2;
  static constexpr Word<Key> kLast = KeyOrder<Key>::kLast;
  static constexpr Word<Key> kSign = KeyOrder<Key>::kSign;

  static constexpr Word<Key> spread(Word<Key> key) { return kPaired ? key * 0x10001 : key; }

  static HIPSORT_DEVICE Word<Key> lesserOf(Word<Key> a, Word<Key> b) {
    if constexpr (kPaired) {
      return vendor::halvesMin<Key>(a, b);
    } else {
      return lesser(a, b);
    }
  }

  HIPSORT_DEVICE Word<Key> rotated(Word<Key> bits) const {
    if constexpr (sizeof(Key) == 1) {
      return bits ^ flip_;
    } else if constexpr (sizeof(Key) == 8) {
      return order_.encode(bits);  // Two words take longer to clamp than to test for NaN.
    } else if constexpr (kPaired) {
      // Negates a magnitude by inverting it, and adding one along with the rotation.
      const uint32_t negative = bits >> 15 & signs_;
      return vendor::halvesSum(bits ^ (negative * 0x7FFF) ^ flip_, rotation_ + negative * step_);
    } else {
      return (((bits & signs_) != 0 ? kSign - bits : bits) ^ flip_) + rotation_;
    }
  }

  HIPSORT_DEVICE Word<Key> clamped(Word<Key> key) const {
    if constexpr (sizeof(Key) == 1 || sizeof(Key) == 8) {
      return key;
    } else if constexpr (kPaired) {
      return lesserOf(vendor::halvesMax<Key>(key, low_), high_);
    } else {
      return lesserOf(greater(key, low_), high_);
    }
  }

  KeyOrder<Key> order_;
  Word<Key> flip_;
  Word<Key> high_;
  Word<Key> worst_;  // Not encoded.
  Word<Key> low_ = 0;
  Word<Key> rotation_ = 0;
  Word<Key> signs_ = 0;  // Picks out the signs of floats, and nothing of integers.
  uint32_t step_ = 0;    // What adding one before the flip adds after it.
};

}  // namespace hipsort::gpu
