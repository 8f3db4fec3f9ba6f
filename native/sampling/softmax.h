// Softmax in fixed point, and the random numbers of a draw, as docs/sampling.md fixes them. It uses
// only IEEE's basic operations, none of them fused, and sums only integers. So every backend gets
// the same bits, in any order of work.
#pragma once

#include <cstdint>

#include "common/portable.h"

namespace hipsort {

inline constexpr float kNeverDrawn = -__builtin_huge_valf();

HIPSORT_ALWAYS_INLINE float withoutNan(float logit) {
  return logit > kNeverDrawn ? logit : kNeverDrawn;
}

// A token's place in the best-first order: the lesser of two keys has the greater logit, or an
// equal one and the lower id.
using TokenKey = uint64_t;
inline constexpr TokenKey kLastTokenKey = ~TokenKey{0};

// Its own inverse. It has no branch, since a CPU can't predict the sign.
HIPSORT_ALWAYS_INLINE uint32_t flipPositive(uint32_t bits) {
  return bits ^ static_cast<uint32_t>(static_cast<int32_t>(~bits) >> 31) >> 1;
}

HIPSORT_ALWAYS_INLINE uint32_t keyOf(float logit) {
  const float unsignedZero = logit + 0.0F;
  return flipPositive(__builtin_bit_cast(uint32_t, unsignedZero));
}

HIPSORT_ALWAYS_INLINE float logitOfKey(uint32_t key) {
  const uint32_t bits = flipPositive(key);
  return __builtin_bit_cast(float, bits);
}

HIPSORT_ALWAYS_INLINE TokenKey tokenKeyOf(float logit, uint32_t token) {
  return TokenKey{keyOf(logit)} << 32 | token;
}

HIPSORT_ALWAYS_INLINE uint32_t logitKeyOf(TokenKey key) { return static_cast<uint32_t>(key >> 32); }

// No token with this logit has a greater key.
HIPSORT_ALWAYS_INLINE TokenKey lastKeyWith(uint32_t logitKey) {
  return TokenKey{logitKey} << 32 | ~0U;
}

HIPSORT_ALWAYS_INLINE float logitOf(TokenKey key) { return logitOfKey(logitKeyOf(key)); }

HIPSORT_ALWAYS_INLINE uint32_t tokenOf(TokenKey key) { return static_cast<uint32_t>(key); }

// Of a positive normal number, by the series of atanh.
HIPSORT_ALWAYS_INLINE double logarithm2(double value) {
  const auto bits = __builtin_bit_cast(uint64_t, value);
  const uint64_t fractionBits = (bits & 0xFFFFFFFFFFFFFU) | uint64_t{1023} << 52;
  const auto fraction = __builtin_bit_cast(double, fractionBits);
  const double ratio = (fraction - 1) / (fraction + 1);
  const double square = ratio * ratio;
  double series = 1.0 / 15;
  series = series * square + 1.0 / 13;
  series = series * square + 1.0 / 11;
  series = series * square + 1.0 / 9;
  series = series * square + 1.0 / 7;
  series = series * square + 1.0 / 5;
  series = series * square + 1.0 / 3;
  series = series * square + 1;
  return (static_cast<int>(bits >> 52) - 1023) + series * ratio * 2.8853900817779268;
}

// Turns logits into integer weights, of which the best token's is 2^40, or less in a row so wide
// that the sum could overflow.
struct Softmax {
  static constexpr int kWeightBits = 40;
  static constexpr float kFloor = -41;  // Every exponent from here down has weight zero.
  static constexpr auto kUnitScale = static_cast<float>(1.4426950408889634);

  float peak;
  float scale;
  int lostBits;

  static HIPSORT_ALWAYS_INLINE float scaleOf(float temperature) {
    return static_cast<float>(1.4426950408889634 / temperature);
  }

  static HIPSORT_ALWAYS_INLINE Softmax of(float peak, float scale, uint32_t width) {
    int lostBits = 0;
    while (width >> (63 - kWeightBits + lostBits) != 0) ++lostBits;
    return {peak, scale, lostBits};
  }

  HIPSORT_ALWAYS_INLINE int peakBits() const { return kWeightBits - lostBits; }
  HIPSORT_ALWAYS_INLINE uint64_t peakWeight() const { return uint64_t{1} << peakBits(); }

  // The power of two that takes the best token's probability to this one's. NaN stays NaN.
  template <class Float>
  HIPSORT_ALWAYS_INLINE Float exponent(const Float& logit) const {
    return logit >= peak ? Float{} : (logit - peak) * scale;
  }

  template <class Float>
  static HIPSORT_ALWAYS_INLINE Float floored(const Float& power) {
    return power > kFloor ? power : Float{} + kFloor;
  }

  HIPSORT_ALWAYS_INLINE uint64_t weight(float logit) const {
    return weightAt(floored(exponent(logit)));
  }

  // `power` is from kFloor to 0.
  HIPSORT_ALWAYS_INLINE uint64_t weightAt(float power) const {
    return static_cast<uint64_t>(static_cast<int64_t>(unroundedWeightAt(power)));
  }

  // For a float and its bits, or for vectors of them.
  template <class Bits = uint32_t, class Float>
  HIPSORT_ALWAYS_INLINE Float unroundedWeightAt(const Float& power) const {
    constexpr float kRounder = 0x1.8p23F;
    const Float shifted = power + kRounder;
    const Float rest = power - (shifted - kRounder);
    Float series = rest * 0x1.430912p-13F + 0x1.5d87fep-10F;
    series = series * rest + 0x1.3b2ab6p-7F;
    series = series * rest + 0x1.c6b08ep-5F;
    series = series * rest + 0x1.ebfbep-3F;
    series = series * rest + 0x1.62e43p-1F;
    series = series * rest + 1.0F;
    // The low bits of `shifted` are the whole part of `power`, which joins the series' exponent.
    const Bits whole = __builtin_bit_cast(Bits, shifted) << 23;
    const Bits bits =
        __builtin_bit_cast(Bits, series) + whole + (static_cast<uint32_t>(peakBits()) << 23);
    return __builtin_bit_cast(Float, bits);
  }

  // Among tokens whose weights add up to `mass`.
  HIPSORT_ALWAYS_INLINE float logprob(float logit, uint64_t mass) const {
    if (!(logit > kNeverDrawn)) return kNeverDrawn;
    const double log2Sum = logarithm2(static_cast<double>(mass)) - peakBits();
    const double below = logit >= peak ? 0 : static_cast<double>(logit) - peak;
    return static_cast<float>((below * scale - log2Sum) * 0.6931471805599453);
  }
};

enum class RandomUse : uint8_t { Draw, XtcCoin };

// The first two words of Philox4x32-10. Its key is the seed, and its counter the step and the use.
HIPSORT_ALWAYS_INLINE uint64_t randomBits(uint64_t seed, uint32_t step,
                                          RandomUse use = RandomUse::Draw) {
  auto keyLow = static_cast<uint32_t>(seed);
  auto keyHigh = static_cast<uint32_t>(seed >> 32);
  uint32_t a = step;
  auto b = static_cast<uint32_t>(use);
  uint32_t c = 0;
  uint32_t d = 0;
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53U} * a;
    const uint64_t second = uint64_t{0xCD9E8D57U} * c;
    a = static_cast<uint32_t>(second >> 32) ^ b ^ keyLow;
    b = static_cast<uint32_t>(second);
    c = static_cast<uint32_t>(first >> 32) ^ d ^ keyHigh;
    d = static_cast<uint32_t>(first);
    keyLow += 0x9E3779B9U;
    keyHigh += 0xBB67AE85U;
  }
  return uint64_t{b} << 32 | a;
}

// Keeps rounding from moving a filter's edge past a token that meets it exactly.
inline constexpr double kJustUnderOne = 1 - 0x1p-20;

// The mass at which top-p stops.
HIPSORT_ALWAYS_INLINE uint64_t massToKeep(uint64_t total, float topP) {
  const double target = static_cast<double>(total) * topP * kJustUnderOne;
  const auto whole = static_cast<uint64_t>(target);
  return whole == 0 || static_cast<double>(whole) < target ? whole + 1 : whole;
}

// From 1 to `total`. The token is the first, by id, at which the kept weights add up to this.
HIPSORT_ALWAYS_INLINE uint64_t massToDraw(uint64_t random, uint64_t total) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(random) * total >> 64) + 1;
}

}  // namespace hipsort
