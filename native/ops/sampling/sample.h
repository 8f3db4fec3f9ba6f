// Token sampling: one draw from each row of logits.
#pragma once

#include "common/half.h"
#include "ops/mask.h"
#include "ops/rows.h"
#include "ops/sampling/request.h"
#include "ops/sampling/softmax.h"

namespace hipsort {

struct Logits {
  Rows rows;  // Of float32 or a half type. The width may be zero.
  HalfFormat format;

  static Logits of(const Rows& rows) { return {rows, HalfFormat::of(rows.dtype)}; }

  HIPSORT_PORTABLE uint32_t width() const { return static_cast<uint32_t>(rows.width); }

  HIPSORT_PORTABLE float at(size_t row, size_t token) const {
    const size_t index = row * rows.stride + token;
    return withoutNan(rows.dtype == DType::Float32
                          ? static_cast<const float*>(rows.data)[index]
                          : format(static_cast<const uint16_t*>(rows.data)[index]));
  }
};

// The work that any of a call's requests may need. A row that keeps few tokens draws from a
// shortlist of its best. Any other draws from the full row: it finds its cuts by histograms, and
// never sorts.
struct SamplingPlan {
  static constexpr uint32_t kLongestList = 256;

  uint32_t shortlist = 0;
  bool fullRow = false;
  bool cutsCount = false;  // Of a full row.
  bool adjusts = false;    // By a mask, a bias or a penalty.

  // An inactive request can go either way.
  HIPSORT_PORTABLE bool lists(const Request& request, uint32_t width) const {
    if (shortlist == 0 || !request.active) return shortlist > 0;
    const uint32_t kept = request.keptOf(width);
    const bool weighsAll = request.fullMass && request.topP < 1 && kept > 1 && kept < width;
    return kept <= shortlist && !weighsAll;
  }
};

// Log-probabilities of the raw logits. Null outputs aren't wanted.
struct Logprobs {
  float* logprobs = nullptr;
  size_t topCount = 0;  // At most the width.
  int32_t* topTokens = nullptr;
  float* topLogprobs = nullptr;

  bool wanted() const { return logprobs != nullptr || topCount > 0; }

  // How many of a row's best logits give both the top and the peak.
  size_t rankedOf(size_t width) const { return topCount > 0 || width == 0 ? topCount : 1; }

  // Top-k puts NaN behind -Infinity, but here the two tie. So from `rank` on, where the logits that
  // can be drawn have run out, this lists the lowest other tokens.
  HIPSORT_PORTABLE void fillFrom(size_t rank, const Logits& logits, size_t row) const {
    for (uint32_t token = 0; rank < topCount && token < logits.width(); ++token) {
      if (logits.at(row, token) > kNeverDrawn) continue;
      topTokens[row * topCount + rank] = static_cast<int32_t>(token);
      topLogprobs[row * topCount + rank++] = kNeverDrawn;
    }
  }
};

struct Sample {
  Logits logits;
  Requests requests;
  RowOptions rowOptions;      // They override the requests.
  size_t uncheckedSlots = 0;  // The table's size, if `requests.slots` may be bad or repeated.
  Mask mask;
  SamplingPlan plan;
  int32_t* tokens = nullptr;
  Logprobs report;
  ErrorWord* error = nullptr;

  // `claims` counts the rows that name each slot. A bad or repeated one is an error, and gives -1.
  HIPSORT_PORTABLE int32_t checkedSlot(int32_t slot, const uint32_t* claims) const {
    const bool exists = static_cast<uint32_t>(slot) < uncheckedSlots;
    if (slot == -1 || (exists && claims[slot] == 1)) return slot;
    *error = errorWordOf(slot, exists ? kRepeatedSlot : kBadSlot);
    return -1;
  }
};

}  // namespace hipsort
