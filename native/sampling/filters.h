// Top-k, top-p and min-p in one pass, once the row's best logit is known. Each keeps a prefix of
// the best-first order, so the usual orders differ only in what top-p measures, and at which
// temperature. Any other request needs a FilterChain.
#pragma once

#include "sampling/request.h"
#include "sampling/softmax.h"

namespace hipsort {

// What a cut through the best-first order adds up: tokens for top-k, or weights for top-p.
enum class Measure : uint8_t { Count, Mass };

// Bins of equal width in the exponent, best first. They narrow a search, and change no result.
inline constexpr unsigned kBins = 2048;
inline constexpr float kBinsPerPower = 48;
static_assert(-Softmax::kFloor * kBinsPerPower < kBins);

struct Filters {
  Softmax filtering;
  Softmax drawing;
  float leastExponent;  // Of min-p.
  float leastMeasured;  // The same where min-p comes before top-p.
  float topP;
  uint32_t topK;
  bool cutsCount;
  bool fullMass;

  static HIPSORT_ALWAYS_INLINE Filters of(const Request& request, float peak, uint32_t width) {
    return {Softmax::of(peak, request.filteringScale(), width),
            Softmax::of(peak, request.scale, width),
            request.leastExponent,
            request.minPBeforeTopP() ? request.leastExponent : kNeverDrawn,
            request.topP,
            request.keptOf(width),
            request.keptOf(width) < width,
            request.fullMass};
  }

  HIPSORT_ALWAYS_INLINE bool cuts(Measure measure) const {
    return measure == Measure::Count ? cutsCount : topP < 1;
  }

  HIPSORT_ALWAYS_INLINE uint32_t binOf(float logit) const {
    return static_cast<uint32_t>(
        static_cast<int32_t>(Softmax::floored(filtering.exponent(logit)) * -kBinsPerPower));
  }

  // A weight has 24 significant bits, so this many low bits are zero throughout a bin.
  HIPSORT_ALWAYS_INLINE uint32_t zeroBitsIn(uint32_t bin) const {
    const int bits = Softmax::kWeightBits - 24 - filtering.lostBits -
                     static_cast<int>(bin / static_cast<uint32_t>(kBinsPerPower));
    return bits > 0 ? bits : 0;
  }

  // Tokens with no weight at either temperature are left out, so that top-k never searches them.
  HIPSORT_ALWAYS_INLINE uint32_t countOf(float logit) const {
    const float power =
        filtering.scale < drawing.scale ? filtering.exponent(logit) : drawing.exponent(logit);
    return power > Softmax::kFloor ? 1 : 0;
  }

  // From a token's exponent to that of the weight which top-p measures.
  HIPSORT_ALWAYS_INLINE float measured(float power) const {
    const bool counts =
        static_cast<int>(power >= leastMeasured) & static_cast<int>(power > Softmax::kFloor);
    return counts ? power : Softmax::kFloor;
  }

  HIPSORT_ALWAYS_INLINE uint64_t massOf(float logit) const {
    return filtering.weightAt(measured(filtering.exponent(logit)));
  }

  HIPSORT_ALWAYS_INLINE uint64_t measureOf(Measure measure, float logit) const {
    return measure == Measure::Count ? countOf(logit) : massOf(logit);
  }

  HIPSORT_ALWAYS_INLINE uint64_t massToKeep(uint64_t total) const {
    return hipsort::massToKeep(total, topP);
  }

  HIPSORT_ALWAYS_INLINE bool passesMinP(float logit) const {
    return filtering.exponent(logit) >= leastExponent;
  }

  // The exponent of a token's weight in the draw, given whether top-k and top-p keep it.
  HIPSORT_ALWAYS_INLINE float drawExponentOf(float logit, bool kept) const {
    const bool passes = passesMinP(logit);
    const float power = Softmax::floored(drawing.exponent(logit));
    return kept && passes ? power : Softmax::kFloor;
  }

  HIPSORT_ALWAYS_INLINE uint64_t drawWeightOf(float logit, bool kept) const {
    return drawing.weightAt(drawExponentOf(logit, kept));
  }

  // Whether the token of this rank, from 0, is a candidate. `last` is where top-p cuts.
  HIPSORT_ALWAYS_INLINE bool keeps(TokenKey key, size_t rank, TokenKey last) const {
    const float logit = logitOf(key);
    return rank < topK && key <= last && passesMinP(logit) && logit > kNeverDrawn &&
           (logit == drawing.peak || drawing.peak < -kNeverDrawn);
  }
};

// What a row drew from, for its processed logprobs.
struct Distribution {
  TokenKey first = 0;  // Only a FilterChain drops the best tokens.
  TokenKey last = kLastTokenKey;
  uint64_t mass = 0;
};

struct Drawn {
  int32_t token = -1;
  float peak = kNeverDrawn;  // Of the tokens that were kept.
  Distribution from;
};

}  // namespace hipsort
