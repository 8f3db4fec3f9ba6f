// Tests elements against a key without encoding them, in a third of the instructions.
#pragma once

#include "common/key_order.h"
#include "gpu/block/aligned_row.h"

namespace hipsort::gpu {

// Shifts a bit into `mask`: whether `value` is above `most`. This is an add with carry, which costs
// less than a comparison and a select.
HIPSORT_DEVICE uint32_t pushAbove(uint32_t mask, uint32_t value, uint32_t most) {
  return static_cast<uint32_t>(((uint64_t{mask} << 32 | value) + (uint64_t{mask} << 32 | ~most)) >>
                               32);
}
HIPSORT_DEVICE uint32_t pushAbove(uint32_t mask, uint64_t value, uint64_t most) {
  return 2 * mask + (value > most ? 1 : 0);
}

// Invert the magnitudes of negative floats, and all bit patterns lie in order on a circle, where
// the NaNs of both signs meet. So in every dtype and direction, the best keys are one arc of it.
template <class Key>
struct KeyFilter {
  using W = Word<Key>;
  static constexpr unsigned kSpareBits = 8 * (sizeof(W) - sizeof(Key));  // Below a key, in a word.

  W start;
  W span;
  uint32_t any;  // All ones, unless nothing passes.

  static HIPSORT_DEVICE KeyFilter upTo(KeyOrder<Key> order, Key key) {
    constexpr Key kLast = KeyOrder<Key>::kLast;
    if (key == kLast) return {0, ~W{0}, ~0U};
    const bool descending = (order.flip & 1) != 0;
    const W nans = KeyOrder<Key>::kMagnitude - order.infinity;  // Of each sign.
    // The two zeros have one key, but two places on the circle.
    W place = key;
    if (order.zeroShift != 0)
      place = descending ? place + (key >= order.flip) : greater<W>(place, 1) - (key < order.flip);
    place = lesser<W>(place, kLast - nans);
    const bool nanFirst = order.floatMask != 0 && order.nanKey == 0;
    const W length = nanFirst ? greater<W>(place, nans - 1) + nans : place - nans;
    const W best = (nanFirst ? W{0} - nans : nans) ^ order.flip;
    return {static_cast<W>((descending ? best - length : best) << kSpareBits),
            static_cast<W>(~(~length << kSpareBits)), nanFirst || place >= nans ? ~0U : 0};
  }

  static HIPSORT_DEVICE KeyFilter below(KeyOrder<Key> order, Key key) {
    return key == 0 ? KeyFilter{0, 0, 0} : upTo(order, static_cast<Key>(key - 1));
  }

  // A bit for each of eight elements that passes.
  HIPSORT_DEVICE uint32_t maskOf(KeyOrder<Key> order,
                                 const Vector<Key> (&vectors)[8 / Vector<Key>::kElements]) const {
    const W magnitude = order.floatMask != 0 ? ~W{0} >> 1 : 0;
    uint32_t failing = ~0U;
#pragma unroll
    for (unsigned i = 8; i-- > 0;) {
      const Vector<Key>& vector = vectors[i / Vector<Key>::kElements];
      W bits = vector[i % Vector<Key>::kElements];
      // What lies below a 16-bit key in its word doesn't matter.
      if constexpr (kSpareBits > 0) bits = vector.word(i / 2) << (i % 2 == 0 ? kSpareBits : 0);
      const auto negative =
          static_cast<W>(static_cast<std::make_signed_t<W>>(bits) >> (8 * sizeof(W) - 1));
      failing = pushAbove(failing, static_cast<W>((bits ^ (negative & magnitude)) - start), span);
    }
    return ~failing & any;
  }
};

}  // namespace hipsort::gpu
