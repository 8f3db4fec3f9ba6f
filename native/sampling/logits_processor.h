// What changes a row's logits before the filters: the mask, the biases, the penalties and DRY. They
// are applied as the logits are read. Bits say which tokens they touch, so the others cost nothing.
#pragma once

#include <cstddef>

#include "sampling/history.h"
#include "sampling/softmax.h"

namespace hipsort {

struct Bias {
  uint32_t token;
  float added;
};

// Each `bitsFrom` gives a bit for each of 32 tokens. `first` may have wrapped round below zero.
struct BiasList {
  const Bias* entries = nullptr;  // By ascending token.
  uint32_t count = 0;

  HIPSORT_ALWAYS_INLINE uint32_t bitsFrom(uint32_t first) const {
    uint32_t bits = 0;
    HIPSORT_NO_UNROLL
    for (uint32_t i = lowerBound(first > first + 31 ? 0 : first);
         i < count && entries[i].token - first < 32; ++i) {
      bits |= 1U << (entries[i].token - first);
    }
    return bits;
  }

  HIPSORT_ALWAYS_INLINE float addTo(float logit, uint32_t token) const {
    const uint32_t i = lowerBound(token);
    return i < count && entries[i].token == token ? logit + entries[i].added : logit;
  }

 private:
  HIPSORT_ALWAYS_INLINE uint32_t lowerBound(uint32_t token) const {
    uint32_t low = 0;
    HIPSORT_NO_UNROLL
    for (uint32_t high = count; low < high;) {
      const uint32_t probe = (low + high) / 2;
      if (entries[probe].token < token) {
        low = probe + 1;
      } else {
        high = probe;
      }
    }
    return low;
  }
};

struct Penalties {
  float repetition = 1;
  float frequency = 0;
  float presence = 0;

  bool any() const { return repetition != 1 || frequency != 0 || presence != 0; }

  HIPSORT_ALWAYS_INLINE bool onlyLower() const {
    return repetition >= 1 && frequency >= 0 && presence >= 0;
  }

  // `count` is a TokenHistory's.
  HIPSORT_ALWAYS_INLINE float applyTo(float logit, uint32_t count) const {
    const float repeated = logit > 0 ? logit / repetition : logit * repetition;
    const auto outputs = static_cast<int32_t>(count & ~kInPrompt);
    const float loss = static_cast<float>(outputs) * frequency + presence;
    return count == 0 ? logit : outputs == 0 ? repeated : repeated - loss;
  }
};

// What DRY takes from each logit at one step: a bit for each token that loses anything, and then
// each token's loss as a float. The losses of the other tokens are unset.
struct DryPenalties {
  const uint32_t* words = nullptr;

  static HIPSORT_ALWAYS_INLINE size_t wordsFor(uint32_t vocab) {
    return size_t{ceilDiv(vocab, 32U)} + vocab;
  }

  HIPSORT_ALWAYS_INLINE float applyTo(float logit, uint32_t token, uint32_t bitWords) const {
    if (words == nullptr || (words[token / 32] >> token % 32 & 1) == 0) return logit;
    const uint32_t loss = words[size_t{bitWords} + token];
    return logit - __builtin_bit_cast(float, loss);
  }
};

// The default leaves the logits raw.
struct LogitsProcessor {
  uint32_t words = 0;  // Of each set of bits: the mask's, the history's and DRY's.
  const uint32_t* mask = nullptr;
  BiasList requestBias;
  BiasList stepBias;
  Penalties penalties;
  TokenHistory history;
  DryPenalties dry;
  // Tokens that the penalties count as output, though the history doesn't have them yet.
  const int32_t* drafts = nullptr;
  uint32_t drafted = 0;

  HIPSORT_ALWAYS_INLINE bool biases() const { return requestBias.count + stepBias.count > 0; }
  HIPSORT_ALWAYS_INLINE bool penalises() const { return history.counts != nullptr; }
  HIPSORT_ALWAYS_INLINE bool changesAny() const {
    return mask != nullptr || biases() || penalises() || dry.words != nullptr;
  }

  HIPSORT_ALWAYS_INLINE uint32_t allowedFrom(uint32_t first) const {
    return mask != nullptr ? bitsFrom(mask, first) : ~0U;
  }

  HIPSORT_ALWAYS_INLINE uint32_t biasedFrom(uint32_t first) const {
    return biases() ? requestBias.bitsFrom(first) | stepBias.bitsFrom(first) : 0;
  }

  // It may also name tokens that a draft pushes out of the window.
  HIPSORT_ALWAYS_INLINE uint32_t penalisedFrom(uint32_t first) const {
    uint32_t bits = dry.words != nullptr ? bitsFrom(dry.words, first) : 0;
    if (!penalises()) return bits;
    bits |= bitsFrom(history.seen, first);
    HIPSORT_NO_UNROLL
    for (uint32_t i = 0; i < drafted; ++i) {
      const uint32_t bit = static_cast<uint32_t>(drafts[i]) - first;
      if (bit < 32) bits |= 1U << bit;
    }
    return bits;
  }

  // The logit of a token that the mask allows. It is never NaN.
  HIPSORT_ALWAYS_INLINE float process(float logit, uint32_t token) const {
    const uint32_t count = penalises() ? countOf(token) : 0;
    if (biases()) logit = stepBias.addTo(requestBias.addTo(logit, token), token);
    if (count != 0) logit = penalties.applyTo(logit, count);
    return withoutNan(dry.applyTo(logit, token, words));
  }

  // The same for any token.
  HIPSORT_ALWAYS_INLINE float processIfAllowed(float logit, uint32_t token) const {
    const bool allowed = mask == nullptr || (mask[token / 32] >> token % 32 & 1) != 0;
    return allowed ? process(logit, token) : kNeverDrawn;
  }

 private:
  // The repetition penalty alone needs only a token's bit, which is in a cache by now.
  HIPSORT_ALWAYS_INLINE uint32_t countOf(uint32_t token) const {
    if (penalties.frequency == 0 && penalties.presence == 0 && drafted == 0) {
      return (history.seen[token / 32] >> token % 32 & 1) * kInPrompt;
    }
    return history.countAfter(token, drafts, drafted);
  }

  HIPSORT_ALWAYS_INLINE uint32_t bitsFrom(const uint32_t* bits, uint32_t first) const {
    const uint32_t low = first / 32 < words ? bits[first / 32] : 0;
    const uint32_t high = (first + 31) / 32 < words ? bits[(first + 31) / 32] : 0;
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> first % 32);
  }
};

}  // namespace hipsort
