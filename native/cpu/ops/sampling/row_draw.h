// Draws one row's token: from a shortlist where that holds all that is kept, or from the full row.
#pragma once

#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "cpu/ops/sampling/full_row.h"
#include "cpu/ops/sampling/processed_row.h"

namespace hipsort::cpu {

inline uint32_t tilesOf(size_t width) {
  return static_cast<uint32_t>(ceilDiv<size_t>(width, kWeightTile));
}

class RowDraw {
 public:
  static size_t scratchBytes(const Rows& row, const SamplingPlan& plan) {
    const size_t fullRow = scratchFor<float>(row.width) + FullRowCut::scratchBytes(row.width);
    return scratchFor<uint64_t>(tilesOf(row.width)) +
           std::max(ProcessedRow::bestBytes(row, plan.shortlist), plan.fullRow ? fullRow : 0);
  }

  RowDraw(ProcessedRow& row, const Request& request, Workspace workspace)
      : row_(row),
        request_(request),
        width_(row.width()),
        tileWeights_(workspace.take<uint64_t>(tilesOf(width_))),
        workspace_(workspace) {}

  Drawn draw() const {
    if (width_ == 0) return {};
    const uint32_t kept = request_.keptOf(width_);
    const bool mayShortlist = request_.mayShortlist(width_);
    uint32_t length = kept <= kLongestShortlist ? kept : mayShortlist ? kUsualNucleus : 1;
    std::span<const TokenKey> best = row_.best(length, workspace_);
    if (best.empty()) return {};
    const Filters filters = Filters::of(request_, logitOf(best[0]), width_);
    if (kept == 1) {
      const Distribution from{0, best[0], filters.drawing.peakWeight()};
      return {static_cast<int32_t>(tokenOf(best[0])), filters.drawing.peak, from};
    }
    if (request_.drawsFromAll(width_)) return fromAll(filters);
    if (!mayShortlist) return fromFullRow(filters);

    std::optional<Target> target;
    if (request_.weighsRow(width_)) {
      const bool onlyTopP = kept > kLongestShortlist && !request_.hasMinP();
      const uint64_t most = onlyTopP ? mostMassToShortlist(best, filters) : UINT64_MAX;
      const uint64_t mass = row_.weigh(isa().estimateTiles, filters.filtering, tileWeights_, most);
      if (mass > most) return fromFullRow(filters);
      const uint64_t error = errorOfEstimate(mass, width_);
      target = {filters.massToKeep(mass - std::min(mass, error)), filters.massToKeep(mass + error)};
    }
    for (;; best = row_.best(length = kLongestShortlist, workspace_)) {
      if (best.size() == kept || best.size() < length) break;
      if (request_.listsByMinP(width_) && !filters.passesMinP(logitOf(best.back()))) break;
      if (target && massOfList(best, filters) >= target->most) break;
      if (length == kLongestShortlist) return fromFullRow(filters);
    }
    if (filters.cuts(Measure::Mass)) best = best.first(keptByTopP(best, filters, target));
    return fromShortlist(best, filters);
  }

 private:
  // Bounds on the mass at which top-p stops, from an estimate of the row's.
  struct Target {
    uint64_t least;
    uint64_t most;
  };

  // If a row's mass is this many times its best token's weight, estimating it doesn't pay: most
  // draws would fall within the estimate's error of a boundary between two tokens.
  static constexpr uint64_t kFlatRow = 64;

  uint64_t drawFrom(uint64_t mass) const {
    return massToDraw(randomBits(request_.seed, request_.step), mass);
  }

  static uint64_t massOfList(std::span<const TokenKey> best, const Filters& filters) {
    uint64_t mass = 0;
    for (const TokenKey key : best) mass += filters.massOf(logitOf(key));
    return mass;
  }

  // If the row's mass exceeds this, not even the longest shortlist can hold top-p's share of it.
  static uint64_t mostMassToShortlist(std::span<const TokenKey> best, const Filters& filters) {
    const uint64_t unlisted =
        (kLongestShortlist - best.size()) * filters.massOf(logitOf(best.back()));
    const double most = static_cast<double>(massOfList(best, filters) + unlisted) / filters.topP;
    return static_cast<uint64_t>(std::min(most, 0x1p63));
  }

  // With no target, top-p measures against the list itself.
  size_t keptByTopP(std::span<const TokenKey> best, const Filters& filters,
                    const std::optional<Target>& target) const {
    std::array<uint64_t, kLongestShortlist> before;
    uint64_t mass = 0;
    for (size_t i = 0; i < best.size(); ++i) {
      before[i] = std::exchange(mass, mass + filters.massOf(logitOf(best[i])));
    }
    const auto countTo = [&](uint64_t stop) -> size_t {
      return std::count_if(before.data(), before.data() + best.size(),
                           [stop](uint64_t own) { return own < stop; });
    };
    if (!target) return countTo(filters.massToKeep(mass));
    const size_t count = countTo(target->least);
    if (count == countTo(target->most)) return count;
    return countTo(
        filters.massToKeep(row_.weigh(isa().weighTiles, filters.filtering, tileWeights_)));
  }

  Drawn fromShortlist(std::span<const TokenKey> best, const Filters& filters) const {
    std::array<RankedTerm, kLongestShortlist> kept;
    Distribution from{.last = best.back()};
    for (size_t i = 0; i < best.size(); ++i) {
      kept[i] = {tokenOf(best[i]), filters.drawWeightOf(logitOf(best[i]), true)};
      from.mass += kept[i].term;
    }
    // It gives -1 only if another thread changed the logits.
    const uint64_t token = weightedSelect({kept.data(), best.size()}, drawFrom(from.mass));
    return {static_cast<int32_t>(token), filters.drawing.peak, from};
  }

  // Draws with no filter but the temperature.
  Drawn fromAll(const Filters& filters) const {
    const uint64_t most = kFlatRow * filters.drawing.peakWeight();
    const uint64_t mass = row_.weigh(isa().estimateTiles, filters.drawing, tileWeights_, most);
    if (mass <= most) {
      // Both the point drawn and the mass before its tile are estimates.
      const Drawn drawn = fromTiles(filters, kLastTokenKey, 2 * errorOfEstimate(mass, width_) + 1);
      if (drawn.token >= 0) return drawn;
    }
    row_.weigh(isa().weighTiles, filters.drawing, tileWeights_);
    return fromTiles(filters, kLastTokenKey, 0);
  }

  Drawn fromFullRow(const Filters& filters) const {
    Workspace workspace = workspace_;
    const float* logits = row_.floats(workspace.take<float>(width_));
    const TokenKey last = FullRowCut(logits, width_, filters, workspace).find();
    for (uint32_t tile = 0, first = 0; first < width_; ++tile, first += kWeightTile) {
      tileWeights_[tile] =
          isa().drawWeightUpTo(logits, first, std::min(first + kWeightTile, width_), filters, last);
    }
    return fromTiles(filters, last, 0);
  }

  // Finds the token by the tiles' weights. It gives none if the draw is within `margin` of its
  // edge.
  Drawn fromTiles(const Filters& filters, TokenKey last, uint64_t margin) const {
    const uint32_t tiles = tilesOf(width_);
    const Distribution from{0, last, std::reduce(tileWeights_, tileWeights_ + tiles)};
    uint64_t left = drawFrom(from.mass);
    for (uint32_t token = findCrossing(tileWeights_, tiles, left) * kWeightTile; token < width_;
         ++token) {
      const float logit = row_.at(token);
      const uint64_t weight = filters.drawWeightOf(logit, tokenKeyOf(logit, token) <= last);
      if (weight >= left) {
        if (left <= margin || weight - left < margin) break;
        return {static_cast<int32_t>(token), filters.drawing.peak, from};
      }
      left -= weight;
    }
    return {};  // With no margin, only if another thread changed the logits.
  }

  ProcessedRow& row_;
  const Request& request_;
  uint32_t width_;
  uint64_t* tileWeights_;
  Workspace workspace_;
};

}  // namespace hipsort::cpu
