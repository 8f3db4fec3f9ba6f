// One row after its LogitsProcessor. The vector loops see a copy in the row's own dtype, without
// the masked tokens and without the few whose logit changes. Those are kept in a list beside it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "cpu/ops/row_schedule.h"
#include "cpu/ops/topk/topk.h"
#include "cpu/simd/dispatch.h"
#include "sampling/sample.h"

namespace hipsort::cpu {

class ProcessedRow {
 public:
  // Of the row itself. `processes` says whether the processor can change anything.
  static size_t ownBytes(const Rows& row, bool processes) {
    if (!processes) return 0;
    return scratchFor<uint32_t>(ceilDiv<size_t>(row.width, 32)) + scratchFor<TokenKey>(row.width) +
           scratchFor<std::byte>(row.width * bytesOf(row.dtype));
  }

  // Of `best`, for any k up to this.
  static size_t bestBytes(const Rows& row, size_t k) {
    k = std::min(k + kMostSpare, row.width);
    if (k == 0) return 0;
    return scratchFor<TokenKey>(2 * k) + 2 * scratchFor<float>(k) +
           planUpTo(topKOf(row, k, nullptr, nullptr)).scratchBytes;
  }

  // DRY lowers `dryTokens` tokens. It takes its memory from `workspace`.
  ProcessedRow(const Rows& raw, const LogitsProcessor& processor, uint32_t dryTokens,
               Workspace& workspace)
      : raw_(Logits::of(raw)),
        processor_(processor),
        dryTokens_(dryTokens),
        rest_(raw),
        split_(!processor.changesAny()) {
    if (split_) return;
    plain_ = workspace.take<uint32_t>(processor.words);
    changed_ = {workspace.take<TokenKey>(raw.width), 0};
    copy_ = workspace.take<std::byte>(raw.width * bytesOf(raw.dtype));
  }

  uint32_t width() const { return raw_.width(); }

  bool isRaw() const { return !processor_.changesAny(); }

  float at(uint32_t token) const {
    return isRaw() ? raw_.at(0, token) : processor_.processIfAllowed(raw_.at(0, token), token);
  }

  // The best k tokens above -Infinity, or fewer, in order. They may lie in `workspace`.
  std::span<const TokenKey> best(size_t k, Workspace workspace) {
    if (k <= knownCount_) return {known_.data(), k};
    const std::span<const TokenKey> found = findBest(k, workspace);
    knownCount_ = std::min(found.size(), known_.size());
    std::copy_n(found.begin(), knownCount_, known_.begin());
    return found;
  }

  // Runs `loop` on the whole row. The peak is above -Infinity.
  uint64_t weigh(WeighTiles loop, const Softmax& softmax, uint64_t* sums,
                 uint64_t most = UINT64_MAX) {
    split();
    uint64_t total = loop(rest_, softmax, most, sums);
    if (total > most) return total;
    for (const TokenKey key : changed_) {
      const uint64_t weight = softmax.weight(logitOf(key));
      sums[tokenOf(key) / kWeightTile] += weight;
      total += weight;
    }
    return total;
  }

  // The whole row as float32, for which `room` has space.
  const float* floats(float* room) {
    split();
    const auto* own = static_cast<const float*>(rest_.data);
    if (rest_.dtype != DType::Float32) {
      isa().widen(rest_, room);
    } else if (changed_.empty()) {
      return own;
    } else {
      std::copy_n(own, width(), room);
    }
    for (const TokenKey key : changed_) room[tokenOf(key)] = logitOf(key);
    return room;
  }

 private:
  static constexpr size_t kMostSpare = 600;

  static TopK topKOf(const Rows& row, size_t k, void* values, int32_t* tokens) {
    return {row, k, {.descending = true, .nanLast = true}, true, values, tokens};
  }

  static size_t bestOf(const Rows& row, size_t k, TokenKey* keys, Workspace workspace) {
    if (row.width <= kWidestRankedRow) return isa().listBest(row, k, keys);
    auto* const tokens = workspace.take<int32_t>(k);
    void* const values = workspace.take<float>(k);
    run(topKOf(row, k, values, tokens), kAlone, workspace.scratch);
    const Logits logits = Logits::of({values, row.dtype, 1, k, k});
    size_t count = 0;
    for (; count < k && logits.at(0, count) > kNeverDrawn; ++count) {
      keys[count] = tokenKeyOf(logits.at(0, count), static_cast<uint32_t>(tokens[count]));
    }
    return count;
  }

  std::span<const TokenKey> findBest(size_t k, Workspace workspace) {
    auto* const keys = workspace.take<TokenKey>(2 * std::min<size_t>(k + kMostSpare, width()));
    if (!split_ && bestAmongRaw(k, keys, workspace)) return {keys, k};
    split();
    const size_t count = bestOf(rest_, k, keys, workspace);
    // The rest's k-th rules out most of the changed tokens, which keeps the sort short.
    const TokenKey limit = count == k ? keys[k - 1] : kLastTokenKey;
    const auto passed = std::ranges::partition(changed_, [&](TokenKey key) { return key < limit; });
    const auto end =
        std::partial_sort_copy(changed_.begin(), passed.begin(), keys + count, keys + count + k);
    if (end != keys + count) std::sort(keys, end);
    return {keys, std::min<size_t>(k, end - keys)};
  }

  // Most penalties only lower logits. The answer is then among the raw logits' best, with some to
  // spare, if k of those still beat the last of them. That saves a copy of the row.
  bool bestAmongRaw(size_t k, TokenKey* keys, Workspace workspace) const {
    const Penalties& penalties = processor_.penalties;
    if (processor_.mask != nullptr || processor_.biases() || !penalties.onlyLower()) return false;
    // A presence or frequency penalty moves a token further down than a repetition penalty does.
    const bool subtracts = penalties.presence > 0 || penalties.frequency > 0;
    const size_t forPenalties = subtracts ? 80 : processor_.penalises() ? 24 : 0;
    for (size_t spare = forPenalties + std::min(dryTokens_, 32U); spare <= kMostSpare; spare *= 5) {
      const size_t taken = k + spare;
      if (taken > width() || bestOf(raw_.rows, taken, keys, workspace) < taken) return false;
      const TokenKey last = keys[taken - 1];
      // Only the lowered tokens are out of order, so a short list takes an insertion sort.
      const bool isShort = k <= kLongestShortlist;
      TokenKey* end = keys;
      for (const TokenKey raw : std::span(keys, taken)) {
        const TokenKey key =
            tokenKeyOf(processor_.process(logitOf(raw), tokenOf(raw)), tokenOf(raw));
        if (key > last) continue;
        TokenKey* place = end++;
        for (; isShort && place > keys && place[-1] > key; --place) *place = place[-1];
        *place = key;
        // No later token can be better than its raw logit.
        if (isShort && end >= keys + k && keys[k - 1] <= raw) break;
      }
      if (end < keys + k) continue;
      if (!isShort) std::sort(keys, end);
      return true;
    }
    return false;
  }

  // Makes the copy and the list, once.
  void split() {
    if (std::exchange(split_, true)) return;
    const uint32_t* plain = processor_.mask;
    if (processor_.biases() || processor_.penalises() || processor_.dry.words != nullptr) {
      listChanged();
      plain = plain_;
    }
    isa().applyMask(raw_.rows, plain, copy_);
    rest_.data = copy_;
  }

  void listChanged() {
    const std::span plain(plain_, processor_.words);
    if (processor_.mask != nullptr) {
      std::copy_n(processor_.mask, plain.size(), plain_);
    } else {
      std::ranges::fill(plain, ~0U);
    }
    TokenKey* end = changed_.data();
    const auto add = [&](uint32_t token) {
      const uint32_t bit = 1U << token % 32;
      if ((plain[token / 32] & bit) == 0) return;
      plain[token / 32] ^= bit;
      const float logit = processor_.process(raw_.at(0, token), token);
      if (logit > kNeverDrawn) *end++ = tokenKeyOf(logit, token);
    };
    for (const BiasList& list : {processor_.requestBias, processor_.stepBias}) {
      for (const Bias& bias : std::span(list.entries, list.count)) add(bias.token);
    }
    const uint32_t* const seen = processor_.history.seen;
    for (const uint32_t* words : {seen, processor_.dry.words}) {
      for (uint32_t word = 0; words != nullptr && word < plain.size(); ++word) {
        for (uint32_t bits = words[word]; bits != 0; bits &= bits - 1) {
          add(32 * word + std::countr_zero(bits));
        }
      }
    }
    changed_ = {changed_.data(), end};
  }

  Logits raw_;
  LogitsProcessor processor_;  // It has no drafts.
  uint32_t dryTokens_;
  Rows rest_;
  bool split_;
  uint32_t* plain_ = nullptr;  // One bit a token: whether it stays in the copy.
  std::span<TokenKey> changed_;
  std::byte* copy_ = nullptr;
  // The first of the best that a draw found, for the top logprobs behind it.
  std::array<TokenKey, 32> known_;
  size_t knownCount_ = 0;
};

}  // namespace hipsort::cpu
