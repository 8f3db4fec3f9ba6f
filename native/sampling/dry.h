// DRY ("don't repeat yourself") penalises each token that would extend a repeat. A request keeps,
// for each distance, how long the text's end has matched the text that far back. So a step searches
// the text for its last two tokens, and compares only the tokens that are new since the step
// before.
#pragma once

#include "sampling/logits_processor.h"

namespace hipsort {

// A sequence of several tokens that no repeat spans.
struct Breaker {
  uint32_t start;  // In Dry::breakerTokens.
  uint32_t length;
};

// A token's age is the number of tokens after it. This has the age of a breaker's first token in
// its high word and that of its last in the low one, so the least value is the most recent breaker,
// which limits a repeat's length.
using BreakerAges = uint64_t;
inline constexpr BreakerAges kNoBreaker = ~BreakerAges{0};

// A request's settings and text. Its DryPenalties follow it in memory.
struct Dry {
  static constexpr uint32_t kTabledLosses = 12;

  float multiplier;
  float base;
  uint32_t allowedLength;
  uint32_t mostExponent;
  uint32_t vocab;
  uint32_t window;
  const uint32_t* loneBreakers;  // One bit a token: whether it is a breaker by itself. May be null.
  const Breaker* breakers;
  const uint32_t* breakerTokens;
  uint32_t breakerCount;

  // The window's tokens. Each placeholder has its own number above the vocab. Entry -1 repeats the
  // last one, so that a search needn't wrap round.
  uint32_t* ring;
  uint32_t ringEnd;    // Where the next token goes.
  uint32_t length;     // At most the window.
  uint32_t newTokens;  // Appended since `matched` and `breaker` were updated.
  uint32_t* matched;   // By distance, and only where a TokenPair matches.
  BreakerAges breaker;
  float losses[kTabledLosses];  // The first results of lossOf.

  HIPSORT_ALWAYS_INLINE uint32_t* penalties() { return reinterpret_cast<uint32_t*>(this + 1); }

  HIPSORT_ALWAYS_INLINE void append(uint32_t token) {
    if (ringEnd == 0) ring[-1] = ring[window - 1];
    ring[ringEnd] = token;
    if (++ringEnd == window) ringEnd = 0;
    if (length < window) ++length;
    if (newTokens < window) ++newTokens;
  }

  // By squaring, since each platform's `pow` rounds in its own way.
  HIPSORT_ALWAYS_INLINE double baseTo(uint32_t exponent) const {
    double power = 1;
    HIPSORT_NO_UNROLL
    for (double square = base; exponent != 0; exponent /= 2, square *= square) {
      if (exponent % 2 != 0) power *= square;
    }
    return power;
  }

  // For a repeat that is this much longer than allowed.
  HIPSORT_ALWAYS_INLINE float lossOf(uint32_t excess) const {
    return multiplier * static_cast<float>(baseTo(excess < mostExponent ? excess : mostExponent));
  }
};

// The text's last two tokens, as a search pattern. A mask of zero makes its token a wildcard.
struct TokenPair {
  uint32_t first;
  uint32_t firstMask;
  uint32_t second;
  uint32_t secondMask;

  // Zero where two tokens match. For tokens, or for vectors of them.
  template <class Token>
  HIPSORT_ALWAYS_INLINE Token differences(const Token& earlier, const Token& later) const {
    return ((earlier ^ first) & firstMask) | ((later ^ second) & secondMask);
  }

  HIPSORT_ALWAYS_INLINE bool endsAt(const uint32_t* token) const {
    return differences(token[-1], token[0]) == 0;
  }
};

}  // namespace hipsort
