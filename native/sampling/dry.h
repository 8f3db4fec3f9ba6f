// DRY ("don't repeat yourself") penalises each token that would extend a repeat. A request keeps,
// for each distance, how long the text's end has matched the text that far back. So a step searches
// the text for its last two tokens, and compares only the tokens that are new since the step
// before.
#pragma once

#include <array>
#include <bit>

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

  uint32_t* ring;      // The window's tokens. Each placeholder has its own number above the vocab.
  uint32_t ringEnd;    // Where the next token goes.
  uint32_t length;     // At most the window.
  uint32_t newTokens;  // Appended since `matched` and `breaker` were updated.
  uint32_t* matched;   // By distance, and only where a TokenPair matches.
  BreakerAges breaker;

  HIPSORT_ALWAYS_INLINE uint32_t* penalties() { return reinterpret_cast<uint32_t*>(this + 1); }

  HIPSORT_ALWAYS_INLINE void append(uint32_t token) {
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
};

// The text's last two tokens, as a search pattern. A mask of zero makes its token a wildcard.
struct TokenPair {
  uint32_t first;
  uint32_t firstMask;
  uint32_t second;
  uint32_t secondMask;

  HIPSORT_ALWAYS_INLINE bool endsAt(const uint32_t* token) const {
    return (((token[-1] ^ first) & firstMask) | ((token[0] ^ second) & secondMask)) == 0;
  }
};

// The threads that share a DryStep: this one on the host, and a block on a GPU.
struct SoloTeam {
  static constexpr bool kIsParallel = false;

  static uint32_t rank() { return 0; }
  static uint32_t size() { return 1; }
  static void synchronize() {}
  // The minimum over the team's threads. It is also a barrier.
  static uint64_t least(uint64_t value) { return value; }
  static void setBits(uint32_t& word, uint32_t bits) { word |= bits; }
  static void raise(uint32_t& word, uint32_t value) { word = word < value ? value : word; }

  // Calls visit(i) in one thread for the first of `tokens`, and for each later one that ends
  // `pair`.
  template <class Visit>
  static void find(const uint32_t* tokens, uint32_t count, TokenPair pair, const Visit& visit) {
    constexpr uint32_t kVectorised = 32;
    if (count > 0) visit(0U);
    uint32_t first = 1;
    for (; first + kVectorised <= count; first += kVectorised) {
      const uint32_t* const part = tokens + first;
      uint32_t bits = 0;
      for (size_t i = 0; i < kVectorised; ++i) bits |= pair.endsAt(part + i) ? kBits[i] : 0;
      for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
    for (; first < count; ++first) {
      if (pair.endsAt(tokens + first)) visit(first);
    }
  }

 private:
  // A table, since the baseline instruction set can't shift each lane by its own count.
  static constexpr auto kBits = [] {
    std::array<uint32_t, 32> bits{};
    for (uint32_t i = 0; i < bits.size(); ++i) bits[i] = 1U << i;
    return bits;
  }();
};

// The text that one draw follows: a request's own, and then any drafts. Every thread of the team
// calls each member.
template <class Team>
class DryStep {
 public:
  HIPSORT_ALWAYS_INLINE DryStep(Team& team, const Dry& dry, const int32_t* drafts, uint32_t drafted)
      : team_(team),
        dry_(dry),
        drafts_(reinterpret_cast<const uint32_t*>(drafts)),
        drafted_(drafted),
        length_(dry.length + drafted < dry.window ? dry.length + drafted : dry.window),
        newTokens_(dry.newTokens + drafted) {}

  HIPSORT_ALWAYS_INLINE BreakerAges findBreaker() const {
    BreakerAges best = kNoBreaker;
    const auto note = [&](uint64_t first, uint32_t last) {
      if (first < length_ && (first << 32 | last) < best) best = first << 32 | last;
    };
    note((dry_.breaker >> 32) + newTokens_, static_cast<uint32_t>(dry_.breaker) + newTokens_);
    HIPSORT_NO_UNROLL
    for (uint32_t age = 0; age < newTokens_ && age < length_ && age < best >> 32; ++age) {
      if (isLoneBreaker(tokenAt(age))) note(age, age);
      HIPSORT_NO_UNROLL
      for (uint32_t i = team_.rank(); i < dry_.breakerCount; i += team_.size()) {
        if (endsAt(dry_.breakers[i], age)) note(age + dry_.breakers[i].length - 1, age);
      }
    }
    return team_.least(best);
  }

  // Fills `words` as a DryPenalties. With no drafts, it also brings `saved` up to date, which the
  // steps with drafts rely on.
  HIPSORT_ALWAYS_INLINE void writePenalties(uint32_t* words, Dry& saved) const {
    const uint32_t bitWords = ceilDiv(dry_.vocab, 32U);
    uint32_t* const amounts = words + bitWords;
    for (uint32_t i = team_.rank(); i < bitWords; i += team_.size()) words[i] = 0;
    // Clearing only the amounts that may be needed spares a pass over the vocabulary.
    if constexpr (Team::kIsParallel) {
      forEachCandidate([&](uint32_t distance) {
        if (tokenAt(distance - 1) < dry_.vocab) amounts[tokenAt(distance - 1)] = 0;
      });
    }
    const BreakerAges breaker = findBreaker();
    const auto longest = static_cast<uint32_t>(breaker);

    forEachCandidate([&](uint32_t distance) {
      const uint32_t token = tokenAt(distance - 1);
      const uint32_t matched = matchedAt(distance);
      if (drafted_ == 0) dry_.matched[distance] = matched;
      const uint32_t repeated = matched < longest ? matched : longest;
      if (repeated < dry_.allowedLength || token >= dry_.vocab || isLoneBreaker(token)) return;
      if (!Team::kIsParallel && (words[token / 32] >> token % 32 & 1) == 0) amounts[token] = 0;
      team_.setBits(words[token / 32], 1U << token % 32);
      const float amount = penaltyOf(repeated);
      // Positive floats compare as their bits do.
      team_.raise(amounts[token], __builtin_bit_cast(uint32_t, amount));
    });
    if (drafted_ == 0 && team_.rank() == 0) {
      saved.newTokens = 0;
      saved.breaker = breaker;
    }
    team_.synchronize();
  }

 private:
  HIPSORT_ALWAYS_INLINE uint32_t tokenAt(uint32_t age) const {
    return age < drafted_ ? drafts_[drafted_ - 1 - age] : dry_.ring[mirror(age - drafted_)];
  }

  // Maps a token's age to its index in the ring. The mapping is its own inverse.
  HIPSORT_ALWAYS_INLINE uint32_t mirror(uint32_t number) const {
    return dry_.ringEnd - 1 - number + (number < dry_.ringEnd ? 0 : dry_.window);
  }

  HIPSORT_ALWAYS_INLINE bool isLoneBreaker(uint32_t token) const {
    return dry_.loneBreakers != nullptr && token < dry_.vocab &&
           (dry_.loneBreakers[token / 32] >> token % 32 & 1) != 0;
  }

  HIPSORT_ALWAYS_INLINE bool endsAt(Breaker breaker, uint32_t age) const {
    if (breaker.length > length_ - age) return false;
    HIPSORT_NO_UNROLL
    for (uint32_t left = breaker.length; left > 0; --left, ++age) {
      if (tokenAt(age) != dry_.breakerTokens[breaker.start + left - 1]) return false;
    }
    return true;
  }

  // Calls visit(distance) for at least each distance at which the text's end repeats
  // `allowedLength` or two tokens.
  template <class Visit>
  HIPSORT_ALWAYS_INLINE void forEachCandidate(const Visit& visit) const {
    if (length_ < 2) return;
    const auto visitAt = [&](uint32_t distance) {
      if (distance > 0 && distance < length_) visit(distance);
    };
    const TokenPair pair{tokenAt(1), dry_.allowedLength > 1 ? ~0U : 0, tokenAt(0),
                         dry_.allowedLength > 0 ? ~0U : 0};
    team_.find(dry_.ring, dry_.length, pair, [&](uint32_t i) { visitAt(drafted_ + mirror(i)); });
    HIPSORT_NO_UNROLL
    for (uint32_t i = team_.rank(); i < drafted_; i += team_.size()) visitAt(i);
  }

  HIPSORT_ALWAYS_INLINE uint32_t matchedAt(uint32_t distance) const {
    const uint32_t most = length_ - distance;
    // If the last step's pair matches too, that step stored its length.
    HIPSORT_NO_UNROLL
    for (uint32_t age = 0; age < newTokens_ + 2; ++age) {
      if (age == most || tokenAt(age) != tokenAt(age + distance)) return age;
    }
    const uint32_t matched = newTokens_ + dry_.matched[distance];
    return matched < most ? matched : most;
  }

  HIPSORT_ALWAYS_INLINE float penaltyOf(uint32_t repeated) const {
    const uint32_t exponent = repeated - dry_.allowedLength;
    const double power = dry_.baseTo(exponent < dry_.mostExponent ? exponent : dry_.mostExponent);
    return dry_.multiplier * static_cast<float>(power);
  }

  Team& team_;
  const Dry dry_;
  const uint32_t* drafts_;
  uint32_t drafted_;
  uint32_t length_;
  uint32_t newTokens_;
};

}  // namespace hipsort
