// What a FilterChain adds up over the tokens that it still keeps. Each token's term is rounded down
// to an integer, so a sum is the same in any order.
#pragma once

#include "sampling/softmax.h"

namespace hipsort {

// The tokens from `first` to `last` of the best-first order.
struct KeyInterval {
  TokenKey first;
  TokenKey last;

  HIPSORT_ALWAYS_INLINE bool has(TokenKey key) const { return first <= key && key <= last; }
};

struct TokenTerm {
  enum class Kind : uint8_t { One, Weight, WeightedSurprise, Depth, SquaredDeviation };

  Kind kind;
  Softmax softmax;
  float span = 0;       // dropOf() the least logit that is kept.
  float meanDepth = 0;  // For SquaredDeviation.

  // Half the distance below the peak. The whole distance could overflow.
  template <class Float>
  HIPSORT_ALWAYS_INLINE Float dropOf(const Float& logit) const {
    return softmax.peak * 0.5F - logit * 0.5F;
  }

  // From 0 for the best logit to 1 for the worst.
  template <class Float>
  HIPSORT_ALWAYS_INLINE Float depthOf(const Float& logit) const {
    return dropOf(logit) / span;
  }

  // From 0 to the peak's weight. For a float and its bits, or for vectors of them.
  template <class Bits = uint32_t, class Float>
  HIPSORT_ALWAYS_INLINE Float unrounded(const Float& logit) const {
    if (kind == Kind::One) return Float{} + 1.0F;
    if (kind == Kind::Depth || kind == Kind::SquaredDeviation) {
      const Float deviation = depthOf(logit) - meanDepth;
      return (kind == Kind::Depth ? deviation : deviation * deviation) *
             static_cast<float>(softmax.peakWeight());
    }
    const Float power = Softmax::floored(softmax.exponent(logit));
    const Float weight = softmax.unroundedWeightAt<Bits>(power);
    if (kind == Kind::Weight) return weight;
    return weight < 1.0F ? Float{} : weight * -power;
  }

  HIPSORT_ALWAYS_INLINE uint64_t ofLogit(float logit) const {
    return static_cast<uint64_t>(static_cast<int64_t>(unrounded(logit)));
  }

  HIPSORT_ALWAYS_INLINE uint64_t of(TokenKey key) const { return ofLogit(logitOf(key)); }
};

}  // namespace hipsort
