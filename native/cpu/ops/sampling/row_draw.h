// Draws one row's token: from a shortlist where that holds all that is kept, or from the full row.
#pragma once

#include <array>
#include <numeric>
#include <optional>

#include "cpu/ops/sampling/full_row.h"
#include "cpu/ops/sampling/processed_row.h"

namespace hipsort::cpu {

struct Drawn {
  int32_t token = -1;
  float peak = kNeverDrawn;
  Distribution from;
};

inline uint32_t runsOf(size_t width) {
  return static_cast<uint32_t>(ceilDiv<size_t>(width, kWeighedRun));
}

class RowDraw {
 public:
  static size_t scratchBytes(const Rows& row, const SamplingPlan& plan) {
    const size_t fullRow = scratchFor<float>(row.width) + FullRowCut::scratchBytes(row.width);
    return scratchFor<uint64_t>(runsOf(row.width)) +
           std::max(ProcessedRow::bestBytes(row, plan.shortlist), plan.fullRow ? fullRow : 0);
  }

  RowDraw(ProcessedRow& row, const Request& request, Workspace workspace)
      : row_(row),
        request_(request),
        width_(row.width()),
        random_(randomBits(request.seed, request.step)),
        runWeights_(workspace.take<uint64_t>(runsOf(width_))),
        workspace_(workspace) {}

  Drawn draw() const {
    if (width_ == 0) return {};
    const uint32_t kept = request_.keptOf(width_);
    const bool mayShortlist = request_.mayShortlist(width_);
    uint32_t length = kept <= kLongestShortlist ? kept : mayShortlist ? kUsualNucleus : 1;
    std::span<const TokenKey> best = row_.best(length, workspace_);
    if (best.empty()) return {};
    const Filters filters = Filters::of(request_, logitOf(best[0]), width_);
    if (!mayShortlist) return fromFullRow(filters);

    std::optional<uint64_t> target;
    if (request_.weighsRow(width_)) {
      const bool onlyTopP = kept > kLongestShortlist && !request_.hasMinP();
      const uint64_t most = onlyTopP ? mostMassToShortlist(best, filters) : UINT64_MAX;
      const uint64_t mass = row_.weighRuns(filters.filtering, runWeights_, most);
      if (mass > most) return fromFullRow(filters);
      target = filters.massToKeep(mass);
    }
    for (;; best = row_.best(length = kLongestShortlist, workspace_)) {
      if (best.size() == kept || best.size() < length) break;
      if (request_.listsByMinP(width_) && !filters.passesMinP(logitOf(best.back()))) break;
      if (target && massOfList(best, filters) >= *target) break;
      if (length == kLongestShortlist) return fromFullRow(filters);
    }
    if (!target && filters.cuts(Measure::Mass)) {
      target = filters.massToKeep(massOfList(best, filters));
    }
    return fromShortlist(best, filters, target.value_or(UINT64_MAX));
  }

 private:
  static uint64_t massOfList(std::span<const TokenKey> best, const Filters& filters) {
    uint64_t mass = 0;
    for (const TokenKey key : best) mass += filters.massOf(logitOf(key));
    return mass;
  }

  // In a heavier row, not even the longest shortlist reaches p.
  static uint64_t mostMassToShortlist(std::span<const TokenKey> best, const Filters& filters) {
    const uint64_t unlisted =
        (kLongestShortlist - best.size()) * filters.massOf(logitOf(best.back()));
    const double most = static_cast<double>(massOfList(best, filters) + unlisted) / filters.topP;
    return static_cast<uint64_t>(std::min(most, 0x1p63));
  }

  // `target` is the mass at which top-p stops.
  Drawn fromShortlist(std::span<const TokenKey> best, const Filters& filters,
                      uint64_t target) const {
    std::array<std::pair<uint32_t, uint64_t>, kLongestShortlist> kept;
    Distribution from;
    size_t count = 0;
    for (uint64_t before = 0; count < best.size() && before < target; ++count) {
      const float logit = logitOf(from.last = best[count]);
      if (filters.cuts(Measure::Mass)) before += filters.massOf(logit);
      kept[count] = {tokenOf(best[count]), filters.drawWeightOf(logit, true)};
      from.mass += kept[count].second;
    }
    std::sort(kept.begin(), kept.begin() + static_cast<ptrdiff_t>(count));
    uint64_t left = massToDraw(random_, from.mass);
    for (const auto& [token, weight] : std::span(kept).first(count)) {
      if (weight >= left) return {static_cast<int32_t>(token), filters.drawing.peak, from};
      left -= weight;
    }
    return {};  // Another thread changed the logits.
  }

  Drawn fromFullRow(const Filters& filters) const {
    const uint32_t runs = runsOf(width_);
    Distribution from;
    if (request_.drawsFromAll(width_)) {
      row_.weighRuns(filters.drawing, runWeights_);
    } else {
      Workspace workspace = workspace_;
      const float* logits = row_.floats(workspace.take<float>(width_));
      from.last = FullRowCut(logits, width_, filters, workspace).find();
      for (uint32_t run = 0, first = 0; run < runs; ++run, first += kWeighedRun) {
        runWeights_[run] = isa().drawWeightUpTo(
            logits, first, std::min(first + kWeighedRun, width_), filters, from.last);
      }
    }
    from.mass = std::reduce(runWeights_, runWeights_ + runs);
    uint64_t left = massToDraw(random_, from.mass);
    for (uint32_t token = reach(runWeights_, runs, left) * kWeighedRun; token < width_; ++token) {
      const float logit = row_.at(token);
      const uint64_t weight = filters.drawWeightOf(logit, tokenKeyOf(logit, token) <= from.last);
      if (weight >= left) return {static_cast<int32_t>(token), filters.drawing.peak, from};
      left -= weight;
    }
    return {};  // Another thread changed the logits.
  }

  ProcessedRow& row_;
  const Request& request_;
  uint32_t width_;
  uint64_t random_;
  uint64_t* runWeights_;
  Workspace workspace_;
};

}  // namespace hipsort::cpu
