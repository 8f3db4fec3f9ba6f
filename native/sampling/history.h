// The tokens that a request's penalties count.
#pragma once

#include <cstdint>

#include "sampling/no_unroll.h"

namespace hipsort {

// Set in a token's count if the prompt has it. The other bits count its uses in the output.
inline constexpr uint32_t kInPrompt = 1U << 31;

// An entry of a penalty window is an output token, the prompt's last use of a token with kInPrompt,
// or this, which changes no count as it leaves.
inline constexpr uint32_t kPlaceholder = ~0U;

struct TokenHistory {
  uint32_t* counts = nullptr;  // One a token, or null without penalties.
  uint32_t* seen = nullptr;    // One bit a token: whether its count is above zero.
  uint32_t* ring = nullptr;    // The window's entries.
  uint32_t window = 0;         // Zero where every token counts for ever.
  uint32_t length = 0;         // Of all entries so far, less whole windows after the first.

  HIPSORT_ALWAYS_INLINE void append(uint32_t token) {
    if (window > 0) {
      uint32_t& entry = ring[placeOf(length)];
      if (length >= window && entry != kPlaceholder) {
        const uint32_t leaving = entry & ~kInPrompt;
        counts[leaving] = without(counts[leaving], entry);
        if (counts[leaving] == 0) seen[leaving / 32] &= ~(1U << leaving % 32);
      }
      entry = token;
      if (++length == 2 * window) length = window;
    }
    ++counts[token];
    seen[token / 32] |= 1U << token % 32;
  }

  // The count that a token would have once `drafts` were appended.
  HIPSORT_ALWAYS_INLINE uint32_t countAfter(uint32_t token, const int32_t* drafts,
                                            uint32_t drafted) const {
    uint32_t count = counts[token];
    HIPSORT_NO_UNROLL
    for (uint32_t i = 0; i < drafted; ++i) {
      if (static_cast<uint32_t>(drafts[i]) == token) ++count;
      if (window == 0 || length + i < window) continue;
      const uint32_t entry = i < window ? ring[placeOf(length + i)] : drafts[i - window];
      if ((entry & ~kInPrompt) == token) count = without(count, entry);
    }
    return count;
  }

 private:
  // `number` is below three windows, so this needs no division.
  HIPSORT_ALWAYS_INLINE uint32_t placeOf(uint32_t number) const {
    if (number >= window) number -= window;
    return number >= window ? number - window : number;
  }

  static HIPSORT_ALWAYS_INLINE uint32_t without(uint32_t count, uint32_t entry) {
    return (entry & kInPrompt) != 0 ? count & ~kInPrompt : count - 1;
  }
};

}  // namespace hipsort
