// The CPU's two views of a row for a FilterChain, and the draw that uses them.
#pragma once

#include <algorithm>
#include <span>

#include "cpu/ops/sampling/processed_row.h"
#include "cpu/ops/sampling/weighted_select.h"

namespace hipsort::cpu {

// What both views do token by token. A view has forEach(kept, visit), and room for a RankedTerm for
// each of its tokens.
template <class View>
class TokenLoops {
 public:
  KeyInterval hull(KeyInterval kept, const Ranking& rankOf, uint64_t edge) {
    KeyInterval hull{kLastTokenKey, 0};
    view().forEach(kept, [&](TokenKey key) {
      if (rankOf(key) <= edge) hull = {std::min(hull.first, key), std::max(hull.last, key)};
    });
    return hull;
  }

  uint64_t select(KeyInterval kept, const Ranking& rankOf, const TokenTerm& term, uint64_t left) {
    RankedTerm* end = view().ranked;
    view().forEach(kept, [&](TokenKey key) { *end++ = {rankOf(key), term.of(key)}; });
    return weightedSelect({view().ranked, end}, left);
  }

  // Writes the best of the kept tokens in order, and counts them.
  size_t best(KeyInterval kept, std::span<TokenKey> keys) {
    RankedTerm* end = view().ranked;
    view().forEach(kept, [&](TokenKey key) { *end++ = {key, 0}; });
    const std::span all(view().ranked, end);
    const size_t count = std::min(all.size(), keys.size());
    std::ranges::partial_sort(all, all.begin() + static_cast<ptrdiff_t>(count), {},
                              &RankedTerm::rank);
    std::ranges::transform(all.first(count), keys.begin(), &RankedTerm::rank);
    return count;
  }

 private:
  TokenLoops() = default;
  View& view() { return static_cast<View&>(*this); }
  friend View;
};

class ListView : public TokenLoops<ListView> {
 public:
  ListView(std::span<const TokenKey> keys, RankedTerm* room) : ranked(room), keys_(keys) {}

  template <class Visit>
  void forEach(KeyInterval kept, const Visit& visit) const {
    for (const TokenKey key : within(kept)) visit(key);
  }

  uint64_t sum(KeyInterval kept, const TokenTerm& term) const {
    uint64_t sum = 0;
    for (const TokenKey key : within(kept)) sum += term.of(key);
    return sum;
  }

  size_t size() const { return keys_.size(); }

  template <class Passes>
  TokenKey lastThat(KeyInterval kept, const Passes& passes) const {
    const auto keyPasses = [&](TokenKey key) { return passes(logitOf(key)); };
    const std::span<const TokenKey> keys = within(kept);
    if (keys.empty()) return kept.last;
    return *(std::partition_point(keys.begin() + 1, keys.end(), keyPasses) - 1);
  }

  KeptExtent extent(KeyInterval kept) const {
    const std::span<const TokenKey> keys = within(kept);
    return {keys.size(), logitOf(keys.empty() ? kept.first : keys.back())};
  }

  RankedTerm* ranked;

 private:
  // Where the list holds all that is kept, this is empty only if another thread changed the logits.
  std::span<const TokenKey> within(KeyInterval kept) const {
    return {std::ranges::lower_bound(keys_, kept.first),
            std::ranges::upper_bound(keys_, kept.last)};
  }

  std::span<const TokenKey> keys_;  // In order.
};

class RowView : public TokenLoops<RowView> {
 public:
  RowView(ProcessedRow& row, float* floats, RankedTerm* room)
      : ranked(room), row_(row), room_(floats) {}

  template <class Visit>
  void forEach(KeyInterval kept, const Visit& visit) {
    const float* const own = logits();
    const float worst = logitOf(kept.last);
    for (uint32_t token = 0, width = row_.width(); token < width; ++token) {
      const float logit = own[token];
      if (logit >= worst && kept.has(tokenKeyOf(logit, token))) visit(tokenKeyOf(logit, token));
    }
  }

  uint64_t sum(KeyInterval kept, const TokenTerm& term) {
    float unused = 0;
    return sumAndLeast(kept, term, unused);
  }

  KeptExtent extent(KeyInterval kept) {
    float least = logitOf(kept.first);
    const uint64_t count = sumAndLeast(kept, {TokenTerm::Kind::One, {}}, least);
    return {count, least};
  }

  uint64_t select(KeyInterval kept, const Ranking& rankOf, const TokenTerm& term, uint64_t left) {
    if (rankOf.by != Ranking::By::Id) return TokenLoops::select(kept, rankOf, term, left);
    float unused = 0;
    uint32_t token = 0;
    for (; token < row_.width(); token += kWeightTile) {
      const uint64_t sum = sumOfTile(token, kept, term, unused);
      if (sum >= left) break;
      left -= sum;
    }
    for (; token < row_.width(); ++token) {
      const TokenKey key = tokenKeyOf(withoutNan(logits()[token]), token);
      const uint64_t own = kept.has(key) ? term.of(key) : 0;
      if (own >= left) return token;
      left -= own;
    }
    return kNeverReached;
  }

  RankedTerm* ranked;

 private:
  const float* logits() { return logits_ != nullptr ? logits_ : logits_ = row_.floats(room_); }

  uint64_t sumOfTile(uint32_t first, KeyInterval kept, const TokenTerm& term, float& least) {
    const uint32_t end = std::min(first + kWeightTile, row_.width());
    return isa().sumTerms(logits(), first, end, kept, term, least);
  }

  uint64_t sumAndLeast(KeyInterval kept, const TokenTerm& term, float& least) {
    uint64_t sum = 0;
    for (uint32_t first = 0; first < row_.width(); first += kWeightTile) {
      sum += sumOfTile(first, kept, term, least);
    }
    return sum;
  }

  ProcessedRow& row_;
  float* room_;
  const float* logits_ = nullptr;
};

class ChainDraw {
 public:
  // A top-k too long for a shortlist is still quicker as a list than through the full row.
  static bool serves(const Request& request, uint32_t width) {
    const uint32_t kept = request.keptOf(width);
    return request.chained() || (kept > kLongestShortlist && kept <= longestList(width));
  }

  static size_t scratchBytes(const Rows& row, const SamplingPlan& plan) {
    if (!plan.listChains && !plan.rowChains && !plan.cutsCount) return 0;
    return scratchFor<float>(row.width) + scratchFor<RankedTerm>(row.width) +
           ProcessedRow::bestBytes(row, longestList(static_cast<uint32_t>(row.width)));
  }

  // It also lists the best of the kept tokens in `top`, which it shortens if they are fewer.
  static Drawn draw(ProcessedRow& row, const Request& request, std::span<TokenKey>& top,
                    Workspace workspace) {
    const uint32_t width = row.width();
    if (width == 0) return {};
    auto* const ranked = workspace.take<RankedTerm>(width);
    RowView whole(row, workspace.take<float>(width), ranked);
    const uint32_t length = request.listedForChain(width, longestList(width));
    const std::span<const TokenKey> best = row.best(length, workspace);
    if (best.empty()) return {};
    const bool holdsRow = best.size() < length || length == width;
    const KeyInterval listed{best.front(), holdsRow ? kLastTokenKey : best.back()};
    ListView list(best, ranked);
    const Drawn drawn =
        FilterChain(request.asChain(), StepRandom::of(request), width, listed, list, whole).draw();
    if (top.empty()) return drawn;
    const KeyInterval kept{drawn.from.first, drawn.from.last};
    size_t count = list.best(kept, top);
    if (count < top.size() && kept.last > listed.last) count = whole.best(kept, top);
    top = top.first(count);
    return drawn;
  }

 private:
  static uint32_t longestList(uint32_t width) { return std::max(kLongestShortlist, width / 16); }
};

}  // namespace hipsort::cpu
