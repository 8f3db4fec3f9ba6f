// Token sampling: one draw from each row of logits. `sample`, `next`, `verify` and `tokenLogprobs`
// are all this operation.
#pragma once

#include <algorithm>
#include <array>

#include "common/half.h"
#include "ops/mask.h"
#include "ops/rows.h"
#include "sampling/row_options.h"

namespace hipsort {

struct Logits {
  Rows rows;  // Of float32 or a half type. The width may be zero.
  HalfFormat format;

  static Logits of(const Rows& rows) { return {rows, HalfFormat::of(rows.dtype)}; }

  HIPSORT_ALWAYS_INLINE uint32_t width() const { return static_cast<uint32_t>(rows.width); }

  HIPSORT_ALWAYS_INLINE float at(size_t row, size_t token) const {
    const size_t index = row * rows.stride + token;
    return withoutNan(rows.dtype == DType::Float32
                          ? static_cast<const float*>(rows.data)[index]
                          : format(static_cast<const uint16_t*>(rows.data)[index]));
  }
};

// The work that any of a call's requests may need. A row that keeps few tokens draws from a
// shortlist of its best. One that needs a FilterChain starts from such a list. Any other draws from
// the full row: it finds its cuts by histograms, and never sorts.
struct SamplingPlan {
  uint32_t shortlist = 0;  // The length of the longest shortlist.
  bool fullRow = false;
  bool cutsCount = false;  // Whether a full row may be cut by top-k.
  bool cutsMass = false;   // Whether one may be cut by top-p.
  bool processes = false;  // Whether a mask, a bias, a penalty or DRY changes the logits.
  bool listChains = false;
  bool rowChains = false;
  bool sigmas = false;  // Whether one of those may start with top-n-sigma.
  bool dry = false;

  // It grows with each kind of work that is added.
  unsigned kindsOfWork() const {
    return std::ranges::count(
        std::array{fullRow, cutsCount, cutsMass, processes, listChains, rowChains, sigmas, dry},
        true);
  }
};

// Where the request of each sequence of the batch is.
struct Requests {
  Request shared;  // Serves all where there is no table. Sequence s adds s to its seed.
  Request* table = nullptr;
  const int32_t* slots = nullptr;  // Each one's entry of the table, or -1. Null: its own number.
  bool advance = false;            // Whether a draw counts in its request's step and history.
  bool reseed = false;             // For a graph without a seed: each launch gets new seeds.

  // Use this to write a request to memory. Returning one would put it on a GPU lane's stack.
  HIPSORT_ALWAYS_INLINE void copy(size_t sequence, Request& request) const {
    request = shared;
    request.seed += sequence;
    if (table != nullptr && (slots == nullptr || slots[sequence] >= 0)) request = entryOf(sequence);
  }

  HIPSORT_ALWAYS_INLINE Request operator[](size_t sequence) const {
    Request request;
    copy(sequence, request);
    return request;
  }

  // A batch's seeds are consecutive, so the next run's follow them.
  HIPSORT_ALWAYS_INLINE void noteRun(size_t sequence, size_t sequences) const {
    if (reseed) table[sequence].seed += sequences;
  }

  // Calls tokenAt(i) for each i below `count`. A copy of the request may be quicker to read.
  template <class TokenAt>
  HIPSORT_ALWAYS_INLINE void noteDraws(size_t sequence, uint32_t count, const TokenAt& tokenAt,
                                       const Request* copy = nullptr) const {
    if (!advance || count == 0) return;
    Request& request = entryOf(sequence);
    const Request& before = copy != nullptr ? *copy : request;
    TokenHistory history = before.history;
    Dry* const dry = before.dry;
    request.step = before.step + count;
    if (history.counts == nullptr && dry == nullptr) return;
    HIPSORT_NO_UNROLL
    for (uint32_t i = 0; i < count; ++i) {
      const auto token = static_cast<uint32_t>(tokenAt(i));
      if (history.counts != nullptr) history.append(token);
      if (dry != nullptr) dry->append(token);
    }
    request.history.length = history.length;
  }

  HIPSORT_ALWAYS_INLINE void noteDraw(size_t sequence, int32_t token,
                                      const Request* copy = nullptr) const {
    noteDraws(sequence, token >= 0 ? 1 : 0, [token](uint32_t /*i*/) { return token; }, copy);
  }

 private:
  HIPSORT_ALWAYS_INLINE Request& entryOf(size_t sequence) const {
    return table[slots != nullptr ? static_cast<size_t>(slots[sequence]) : sequence];
  }
};

// The bias that comes with a call.
struct StepBias {
  BiasList all;
  const uint32_t* ends = nullptr;  // Of each row's part. Null where all serves every row.

  HIPSORT_ALWAYS_INLINE BiasList of(size_t row) const {
    if (ends == nullptr) return all;
    const uint32_t start = row == 0 ? 0 : ends[row - 1];
    return {all.entries + start, ends[row] - start};
  }
};

// Null outputs aren't wanted.
struct Logprobs {
  float* ofDrawn = nullptr;
  size_t topCount = 0;  // At most the width.
  int32_t* topTokens = nullptr;
  float* topLogprobs = nullptr;

  HIPSORT_ALWAYS_INLINE bool wanted() const { return ofDrawn != nullptr || topCount > 0; }

  HIPSORT_ALWAYS_INLINE void setTop(size_t row, size_t rank, int32_t token, float logprob) const {
    topTokens[row * topCount + rank] = token;
    topLogprobs[row * topCount + rank] = logprob;
  }
};

inline constexpr float kNoLogprob = __builtin_nanf("");

// A Sample whose resident options, slots and drafts have been checked and applied. Kernels take
// only this part, since longer arguments slow their launches.
struct CheckedSample {
  Logits logits;
  Requests requests;
  Mask mask;
  StepBias bias;
  SamplingPlan plan;
  // Speculative decoding gives each sequence several rows, and a draft for all but the last.
  uint32_t positions = 1;
  const int32_t* drafts = nullptr;
  int32_t* counts = nullptr;
  uint32_t* draftPenalties = nullptr;  // DRY's for each draft, where positions are drawn at once.
  int32_t* tokens = nullptr;  // Null where nothing is drawn, and `scored` gives the tokens.
  Numbers scored;
  Logprobs logprobs;
  ErrorWord* error = nullptr;

  HIPSORT_ALWAYS_INLINE size_t sequences() const { return logits.rows.count / positions; }

  HIPSORT_ALWAYS_INLINE const int32_t* draftsOf(size_t sequence) const {
    return drafts + sequence * (positions - 1);
  }

  HIPSORT_ALWAYS_INLINE uint32_t* dryPenaltiesOf(Dry& dry, size_t sequence,
                                                 uint32_t position) const {
    if (position == 0) return dry.penalties();
    const size_t draft = sequence * (positions - 1) + position - 1;
    return draftPenalties + draft * DryPenalties::wordsFor(logits.width());
  }

  // Whether the drawn token accepts its draft, so that the next position is used too.
  HIPSORT_ALWAYS_INLINE bool matchesDraft(size_t sequence, uint32_t position, int32_t token) const {
    return token >= 0 && position + 1 < positions && token == draftsOf(sequence)[position];
  }

  HIPSORT_ALWAYS_INLINE LogitsProcessor processorOf(size_t row, const Request& request) const {
    return {ceilDiv(logits.width(), 32U),
            mask.words != nullptr ? mask.words + row * mask.stride : nullptr,
            request.bias,
            bias.of(row),
            request.penalties,
            request.history,
            {request.dry != nullptr ? request.dry->penalties() : nullptr}};
  }

  // The token whose logprob a row gives, or -1. A bad one sets `errorWord`.
  HIPSORT_ALWAYS_INLINE int32_t scoredToken(size_t row, ErrorWord* errorWord) const {
    if (tokens != nullptr) return tokens[row];
    const int32_t token = scored.indexAt(row);
    if (isIndexOrNone(token, logits.width())) return token;
    *errorWord = errorWordOf(token, kBadToken);
    return -1;
  }

  HIPSORT_ALWAYS_INLINE bool hasMaskOrBias() const {
    return mask.words != nullptr || bias.all.count > 0;
  }
};

struct Sample : CheckedSample {
  RowOptions rowOptions;  // They override the requests.
  UncheckedIndices unchecked;
  // For a recorded step, on the host: what its sampler's requests have needed so far. Even an idle
  // kernel slows a step, so a GPU queues only that, and the graph is recorded again when it grows.
  const SamplingPlan* neededSoFar = nullptr;
};

}  // namespace hipsort
