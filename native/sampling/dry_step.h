// Finds DRY's penalties for one draw, in code that the CPU and GPUs share.
#pragma once

#include "sampling/dry.h"

namespace hipsort {

// A place where the TokenPair matches. It first holds its distance from the text's end. penaltyAt()
// replaces that with the token to penalise, and that token's loss.
struct DryMatch {
  union {
    uint32_t distance;
    uint32_t token;
  };
  float loss;
};

// The text that one draw follows: a request's own, and then any drafts. A team of threads shares
// the work, and every one of them calls each member. The team has these:
//
//   rank(), size(), synchronize()
//   least(value): the minimum over its threads.
//   prefetch(words, count)
//   setBit(word, bit), raise(word, value): an atomic OR and maximum.
//   find(tokens, count, pair, visit): visit(i) in one thread for each token that ends the pair.
//   add(distance), match(number): its list of matches, with room for kBatch.
//   finishBatch(): a barrier, which counts the matches that were added, and starts a new list.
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

  // The most recent breaker in the window. Only the new tokens are searched, since the request
  // remembers the breaker before them.
  HIPSORT_ALWAYS_INLINE BreakerAges findBreaker() const {
    if (dry_.loneBreakers == nullptr && dry_.breakerCount == 0) return kNoBreaker;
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
    team_.prefetch(dry_.matched, length_);
    team_.prefetch(saved.losses, Dry::kTabledLosses);
    const uint32_t bitWords = ceilDiv(dry_.vocab, 32U);
    uint32_t* const amounts = words + bitWords;
    for (uint32_t i = team_.rank(); i < bitWords; i += team_.size()) words[i] = 0;
    const BreakerAges breaker = findBreaker();

    // An empty text has a batch too, whose barriers keep `saved` from changing too soon.
    HIPSORT_NO_UNROLL
    for (uint32_t first = 0; first == 0 || first < dry_.length + drafted_; first += Team::kBatch) {
      const uint32_t count = listMatches(first);
      HIPSORT_NO_UNROLL
      for (uint32_t i = team_.rank(); i < count; i += team_.size()) {
        const DryMatch own = team_.match(i) =
            penaltyAt(team_.match(i).distance, static_cast<uint32_t>(breaker), saved);
        if (own.loss == 0) continue;
        // Clearing only the amounts that are needed spares a pass over the vocabulary.
        if (first == 0 || (words[own.token / 32] >> own.token % 32 & 1) == 0)
          amounts[own.token] = 0;
      }
      team_.synchronize();

      HIPSORT_NO_UNROLL
      for (uint32_t i = team_.rank(); i < count; i += team_.size()) {
        const DryMatch own = team_.match(i);
        if (own.loss == 0) continue;
        team_.setBit(words[own.token / 32], 1U << own.token % 32);
        // Positive floats compare as their bits do.
        team_.raise(amounts[own.token], __builtin_bit_cast(uint32_t, own.loss));
      }
      if (drafted_ == 0 && team_.rank() == 0) {
        saved.newTokens = 0;
        saved.breaker = breaker;
      }
      team_.synchronize();
    }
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

  // Lists and counts the distances at which the text's last two tokens occur again, or fewer tokens
  // if `allowedLength` is under two. It searches one batch of places, from `first` on. Places are
  // numbered through the ring, and then through the drafts.
  HIPSORT_ALWAYS_INLINE uint32_t listMatches(uint32_t first) const {
    if (length_ < 2) return team_.finishBatch();
    const auto add = [&](uint32_t distance) {
      if (distance > 0 && distance < length_) team_.add(distance);
    };
    const TokenPair pair{tokenAt(1), dry_.allowedLength > 1 ? ~0U : 0, tokenAt(0),
                         dry_.allowedLength > 0 ? ~0U : 0};
    const uint32_t end = first + Team::kBatch;
    if (first < dry_.length) {
      team_.find(dry_.ring + first, (end < dry_.length ? end : dry_.length) - first, pair,
                 [&](uint32_t i) { add(drafted_ + mirror(first + i)); });
    }
    HIPSORT_NO_UNROLL
    for (uint32_t age = (first > dry_.length ? first - dry_.length : 0) + team_.rank();
         age < drafted_ && dry_.length + age < end; age += team_.size()) {
      if (pair.differences(tokenAt(age + 1 < length_ ? age + 1 : age), tokenAt(age)) == 0) add(age);
    }
    return team_.finishBatch();
  }

  // The length of the match at a distance where the pair matches. If all the new tokens match too,
  // it extends the match whose length the previous step stored.
  HIPSORT_ALWAYS_INLINE uint32_t matchedAt(uint32_t distance) const {
    const uint32_t most = length_ - distance;
    const uint32_t stored = dry_.matched[distance];
    const uint32_t paired = dry_.allowedLength < 2 ? dry_.allowedLength : 2;
    if (most <= paired) return most;
    const uint32_t end = paired + newTokens_ < most ? paired + newTokens_ : most;
    uint32_t matched = paired;
    // A CPU would mispredict a branch out of this loop.
    HIPSORT_NO_UNROLL
    for (uint32_t age = paired; age < end; ++age) {
      matched += static_cast<uint32_t>(matched == age) &
                 static_cast<uint32_t>(tokenAt(age) == tokenAt(age + distance));
    }
    if (end == most) return matched;
    const uint32_t longer = newTokens_ + stored < most ? newTokens_ + stored : most;
    return matched + (longer - matched) * static_cast<uint32_t>(matched == end);
  }

  // What the token that follows a match loses, which may be nothing.
  HIPSORT_ALWAYS_INLINE DryMatch penaltyAt(uint32_t distance, uint32_t longest,
                                           const Dry& saved) const {
    const uint32_t token = tokenAt(distance - 1);
    const uint32_t matched = matchedAt(distance);
    if (drafted_ == 0) dry_.matched[distance] = matched;
    const uint32_t repeated = matched < longest ? matched : longest;
    if (repeated < dry_.allowedLength || token >= dry_.vocab || isLoneBreaker(token)) return {};
    const uint32_t excess = repeated - dry_.allowedLength;
    return {{token}, excess < Dry::kTabledLosses ? saved.losses[excess] : dry_.lossOf(excess)};
  }

  Team& team_;
  const Dry dry_;
  const uint32_t* drafts_;
  uint32_t drafted_;
  uint32_t length_;
  uint32_t newTokens_;
};

}  // namespace hipsort
