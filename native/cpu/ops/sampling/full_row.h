// Draws from a whole row. A histogram finds the bin that a cut falls in, and only that is sorted.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

class WideDraw {
 public:
  static size_t scratchBytes(size_t width) {
    return scratchFor<uint16_t>(width) + scratchFor<int64_t>(width) +
           scratchFor<uint64_t>(ceilDiv<size_t>(width, kRun)) + 2 * scratchFor<uint64_t>(kBins);
  }

  WideDraw(const float* logits, uint32_t width, const Request& request, Workspace workspace)
      : logits_(logits),
        width_(width),
        filters_(Filters::of(request, isa().peak(logits, width), width)),
        bins_(workspace.take<uint16_t>(width)),
        listed_(workspace.take<int64_t>(width)),
        runWeights_(workspace.take<uint64_t>(ceilDiv(width, kRun))),
        counts_(workspace.take<uint64_t>(kBins)),
        masses_(workspace.take<uint64_t>(kBins)) {}

  int32_t draw(uint64_t random) const {
    if (filters_.drawing.peak == kNeverDrawn) return -1;
    const TokenKey cut = findCut();
    const uint32_t runs = ceilDiv(width_, kRun);
    for (uint32_t run = 0; run < runs; ++run) {
      runWeights_[run] =
          isa().drawWeightUpTo(logits_, run * kRun, endOf(run * kRun), filters_, cut);
    }
    uint64_t left = massToDraw(random, std::reduce(runWeights_, runWeights_ + runs));
    for (uint32_t token = reach(runWeights_, runs, left) * kRun; token < width_; ++token) {
      const uint64_t weight =
          filters_.drawWeightOf(logits_[token], tokenKeyOf(logits_[token], token) <= cut);
      if (weight >= left) return static_cast<int32_t>(token);
      left -= weight;
    }
    return -1;  // Another thread changed the logits.
  }

 private:
  static constexpr uint32_t kRun = kWeighedRun;
  static constexpr TokenKey kSign = TokenKey{1} << 63;

  struct Cut {
    TokenKey rank = kLastTokenKey;
    uint64_t mass = 0;  // Of the tokens that it keeps.
  };

  // The first share at which the sum reaches `left`, or `count`. Takes the earlier ones off `left`.
  static uint32_t reach(const uint64_t* shares, uint32_t count, uint64_t& left) {
    uint32_t number = 0;
    while (number < count && shares[number] < left) left -= shares[number++];
    return number;
  }

  uint32_t endOf(uint32_t first) const { return std::min(first + kRun, width_); }

  TokenKey findCut() const {
    if (!filters_.cuts(Measure::Count) && !filters_.cuts(Measure::Mass)) return kLastTokenKey;
    histogram();
    Cut cut{kLastTokenKey, std::reduce(masses_, masses_ + kBins)};
    const uint64_t whole = cut.mass;
    if (filters_.cuts(Measure::Count)) cut = cutAt(Measure::Count, filters_.topK);
    if (!filters_.cuts(Measure::Mass)) return cut.rank;
    const uint64_t target = filters_.massToKeep(filters_.fullMass ? whole : cut.mass);
    return std::min(cut.rank, cutAt(Measure::Mass, target).rank);
  }

  void histogram() const {
    std::fill_n(counts_, kBins, 0);
    std::fill_n(masses_, kBins, 0);
    std::array<uint64_t, kRun> masses;
    for (uint32_t first = 0; first < width_; first += kRun) {
      const uint32_t count = endOf(first) - first;
      const uint16_t* bins = bins_ + first;
      isa().weigh(logits_ + first, count, filters_, bins_ + first, masses.data());
#pragma GCC unroll 4
      for (uint32_t i = 0; i < count; ++i) masses_[bins[i]] += masses[i];
      if (!filters_.cuts(Measure::Count)) continue;
      for (uint32_t i = 0; i < count; ++i) counts_[bins[i]] += filters_.countOf(logits_[first + i]);
    }
  }

  // Lists the ranks of one bin in order, as signed integers.
  std::span<int64_t> list(uint16_t bin) const {
    constexpr uint32_t kStep = 32;
    size_t count = 0;
    for (uint32_t first = 0; first < width_; first += kStep) {
      const uint32_t end = std::min(first + kStep, width_);
      if (end - first == kStep) {
        uint16_t found = 0;
        for (size_t i = 0; i < kStep; ++i) found |= (bins_ + first)[i] == bin ? 1 : 0;
        if (found == 0) continue;
      }
      for (uint32_t token = first; token < end; ++token) {
        if (bins_[token] != bin) continue;
        listed_[count++] =
            static_cast<int64_t>(tokenKeyOf(withoutNan(logits_[token]), token) ^ kSign);
      }
    }
    ordinalLoops<int64_t>().sort({listed_, count});
    return {listed_, count};
  }

  Cut cutAt(Measure measure, uint64_t left) const {
    const uint32_t bin = reach(measure == Measure::Count ? counts_ : masses_, kBins, left);
    Cut cut{kLastTokenKey, std::reduce(masses_, masses_ + bin)};
    if (bin == kBins) return cut;
    for (const int64_t listed : list(static_cast<uint16_t>(bin))) {
      cut.rank = static_cast<TokenKey>(listed) ^ kSign;
      cut.mass += filters_.massOf(logitOf(cut.rank));
      const uint64_t share = filters_.measureOf(measure, logitOf(cut.rank));
      if (share >= left) break;
      left -= share;
    }
    return cut;
  }

  const float* logits_;
  uint32_t width_;
  Filters filters_;
  uint16_t* bins_;
  int64_t* listed_;
  uint64_t* runWeights_;
  uint64_t* counts_;
  uint64_t* masses_;
};

}  // namespace hipsort::cpu
