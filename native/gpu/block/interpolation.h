// Guesses an item's rank from where its key lies in a range.
#pragma once

#include "common/key_order.h"
#include "gpu/block/block_scan.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// Maps items to bins, so that a lesser item never has a later bin. Floats of a wide range are
// interpolated by value, since a float's key grows only with the logarithm of its value. All others
// are interpolated by key, with the index as a fraction after it, which spreads ties over the bins
// when the range is narrow.
template <class Key>
class Interpolation {
  using W = Word<Key>;

 public:
  Interpolation() = default;

  HIPSORT_DEVICE Interpolation(KeyOrder<Key> order, Range<W> keys, Range<uint32_t> indices,
                               uint32_t bins)
      : leastKey_(keys.least), leastIndex_(indices.least) {
    const auto indexSpan = static_cast<float>(indices.most - indices.least);
    indexScale_ = static_cast<uint32_t>(vendor::roughQuotient(0x0.FFFFp32F, indexSpan + 1));
    const W span = keys.most - keys.least;
    if constexpr (sizeof(Key) > 1) {
      // The number of keys from one power of two to the next.
      const W binade = order.infinity & (W{0} - order.infinity);
      if (order.floatMask != 0 && span / 2 > binade) {
        if constexpr (sizeof(Key) == 2) isFloat16_ = binade == 1U << 10;
        if constexpr (sizeof(Key) == 8) {
          const uint32_t largest = greater(magnitudeOf(keys.least), magnitudeOf(keys.most));
          exponentShift_ = largest - lesser(largest, 200U << 20);
        }
        leastValue_ = valueOf(keys.least);
        const float valueSpan = valueOf(keys.most) - leastValue_;
        byValue_ = valueSpan > 1e-30F && valueSpan < 1e37F;  // False with infinities and NaN.
        if (byValue_) valueScale_ = vendor::roughQuotient(lastBinOf(bins), valueSpan);
        if (byValue_) return;
      }
    }
    useKeys(span, bins);
  }

  // From now on it interpolates by key, up to `span` above the least one.
  HIPSORT_DEVICE void useKeys(W span, uint32_t bins) {
    byValue_ = false;
    spanBits_ = bitWidth(span);
    const auto farthest = static_cast<float>(placeOf(span, ~0U));
    placeScale_ = static_cast<uint32_t>(vendor::roughQuotient(lastBinOf(bins) * 0x1p32F, farthest));
  }

  // Calls use(binOf) with the cheapest function from an item to its bin.
  template <class Use>
  HIPSORT_DEVICE void with(const Use& use) const {
    if (sizeof(Key) > 1 && byValue_) {
      use([&](Item<Key> item) { return binByValue(item); });
    } else {
      use([&](Item<Key> item) { return binByKey(item); });
    }
  }

  HIPSORT_DEVICE uint32_t binOf(Item<Key> item) const {
    return byValue_ ? binByValue(item) : binByKey(item);
  }

  // Spreads items that all have one key over `bins` bins.
  HIPSORT_DEVICE uint32_t binByIndex(Item<Key> item, uint32_t bins) const {
    return static_cast<uint32_t>(uint64_t{fractionOf(item)} * bins >> 32);
  }

 private:
  // Half a bin is left for rounding errors.
  static HIPSORT_DEVICE float lastBinOf(uint32_t bins) { return static_cast<float>(bins) - 0.5F; }

  HIPSORT_DEVICE uint32_t binByValue(Item<Key> item) const {
    return vendor::truncated((valueOf(item.key()) - leastValue_) * valueScale_);
  }

  HIPSORT_DEVICE uint32_t binByKey(Item<Key> item) const {
    const uint32_t place = placeOf(item.key() - leastKey_, fractionOf(item));
    return static_cast<uint32_t>(uint64_t{place} * placeScale_ >> 32);
  }

  HIPSORT_DEVICE uint32_t fractionOf(Item<Key> item) const {
    return (item.index() - leastIndex_) * indexScale_;
  }

  // The top 32 bits of the fixed-point number `whole`.`fraction`.
  HIPSORT_DEVICE uint32_t placeOf(W whole, uint32_t fraction) const {
    if (sizeof(Key) == 8 && spanBits_ > 32) return static_cast<uint32_t>(whole >> (spanBits_ - 32));
    return static_cast<uint32_t>((uint64_t{whole} << 32 | fraction) >> spanBits_);
  }

  // A key's top 32 bits.
  static HIPSORT_DEVICE uint32_t topOf(W key) {
    return static_cast<uint32_t>(key << 8 * (sizeof(W) - sizeof(Key)) >> (8 * sizeof(W) - 32));
  }
  // The top 32 bits of the float that has this key, with the sign cleared.
  static HIPSORT_DEVICE uint32_t magnitudeOf(W key) {
    return ~(topOf(key) ^ static_cast<uint32_t>(static_cast<int32_t>(topOf(key)) >> 31)) & ~kSign;
  }

  // Rises with the key in either direction: a descending key reads as the negated float.
  HIPSORT_DEVICE float valueOf(W key) const {
    const uint32_t sign = ~topOf(key) & kSign;
    const uint32_t magnitude = magnitudeOf(key);
    if constexpr (sizeof(Key) == 8) {
      // Scaled into a float's range with integers, since float64 arithmetic is slow on RDNA.
      return __uint_as_float(sign | (magnitude - lesser(magnitude, exponentShift_)) << 3);
    }
    if (sizeof(Key) == 2 && isFloat16_) {
      return vendor::widenFloat16(static_cast<uint16_t>((sign | magnitude) >> 16));
    }
    return __uint_as_float(sign | magnitude);
  }

  static constexpr uint32_t kSign = 1U << 31;

  bool byValue_ = false;
  bool isFloat16_ = false;
  uint32_t exponentShift_ = 0;
  float leastValue_ = 0;
  float valueScale_ = 0;

  W leastKey_ = 0;
  uint32_t leastIndex_ = 0;
  unsigned spanBits_ = 0;
  uint32_t indexScale_ = 0;
  uint32_t placeScale_ = 0;
};

// All keys but the extremes: infinities, NaN, and the last key, which nulls and masked elements
// get.
template <class Key>
HIPSORT_DEVICE Range<Word<Key>> ordinaryKeys(KeyOrder<Key> order) {
  using W = Word<Key>;
  constexpr W kLast = KeyOrder<Key>::kLast;
  if (sizeof(Key) == 1) return {0, kLast};
  if (order.floatMask == 0) return {0, kLast - 1};
  const W positive = order.encode(order.infinity);
  const W negative = order.encode(order.infinity | KeyOrder<Key>::kSign);
  return {lesser(positive, negative) + 1, greater(positive, negative) - 1};
}

template <class T>
HIPSORT_DEVICE bool isWithin(Range<T> inner, Range<T> outer) {
  return inner.least >= outer.least && inner.most <= outer.most;
}

// An interpolation that sets apart the extreme keys, which ordinaryKeys() leaves out. They would
// stretch the range, and often have many ties. There are at most two at each end of the order. Each
// gets an eighth of the bins, over which its items spread by index.
template <class Key>
class Binning {
  using W = Word<Key>;

 public:
  Binning() = default;

  // With `hasExtremes`, `keys` is the range of the other keys. There are at least five bins.
  HIPSORT_DEVICE Binning(KeyOrder<Key> order, Range<W> keys, bool hasExtremes,
                         Range<uint32_t> indices, uint32_t bins)
      : keys_(keys),
        bins_(bins),
        eighth_(hasExtremes ? greater(bins / 8, 1U) : 0),
        interpolation_(order, keys, indices, bins - 4 * eighth_) {}

  // Calls use(binOf) with the cheapest function from an item to its bin.
  template <class Use>
  HIPSORT_DEVICE void with(const Use& use) const {
    if (sizeof(Key) == 1 || eighth_ == 0) return interpolation_.with(use);
    use([&](Item<Key> item) { return binOf(item); });
  }

  HIPSORT_DEVICE uint32_t binOf(Item<Key> item) const {
    const W key = item.key();
    const uint32_t start = key < KeyOrder<Key>::kSign
                               ? (key == 0 ? 0 : eighth_)
                               : bins_ - (key == KeyOrder<Key>::kLast ? eighth_ : 2 * eighth_);
    return isWithin<W>({key, key}, keys_) ? 2 * eighth_ + interpolation_.binOf(item)
                                          : start + interpolation_.binByIndex(item, eighth_);
  }

  // For floats, that is a logarithmic scale.
  HIPSORT_DEVICE Binning byKey() const {
    Binning other = *this;
    other.interpolation_.useKeys(keys_.most - keys_.least, bins_ - 4 * eighth_);
    return other;
  }

  HIPSORT_DEVICE uint32_t binByIndex(Item<Key> item, uint32_t bins) const {
    return interpolation_.binByIndex(item, bins);
  }

 private:
  Range<W> keys_{};
  uint32_t bins_ = 0;
  uint32_t eighth_ = 0;
  Interpolation<Key> interpolation_;
};

}  // namespace hipsort::gpu
