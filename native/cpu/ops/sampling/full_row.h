// Where top-k and top-p cut a whole row. A histogram finds the bin that a cut falls in, and only
// that is sorted.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "cpu/ops/sampling/weighted_select.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

class FullRowCut {
 public:
  static size_t scratchBytes(size_t width) {
    return scratchFor<uint16_t>(width) + scratchFor<int64_t>(width) +
           2 * scratchFor<uint64_t>(kBins);
  }

  FullRowCut(const float* logits, uint32_t width, const Filters& filters, Workspace workspace)
      : logits_(logits),
        width_(width),
        filters_(filters),
        bins_(workspace.take<uint16_t>(width)),
        listed_(workspace.take<int64_t>(width)),
        counts_(workspace.take<uint64_t>(kBins)),
        masses_(workspace.take<uint64_t>(kBins)) {}

  // The key of the last token that top-k and top-p keep.
  TokenKey find() const {
    if (!filters_.cuts(Measure::Count) && !filters_.cuts(Measure::Mass)) return kLastTokenKey;
    histogram();
    KeptPrefix cut{kLastTokenKey, std::reduce(masses_, masses_ + kBins)};
    const uint64_t whole = cut.mass;
    if (filters_.cuts(Measure::Count)) cut = cutAt(Measure::Count, filters_.topK);
    if (!filters_.cuts(Measure::Mass)) return cut.last;
    const uint64_t target = filters_.massToKeep(filters_.fullMass ? whole : cut.mass);
    return std::min(cut.last, cutAt(Measure::Mass, target).last);
  }

 private:
  static constexpr uint32_t kTile = kWeightTile;
  static constexpr TokenKey kSign = TokenKey{1} << 63;

  struct KeptPrefix {
    TokenKey last = kLastTokenKey;
    uint64_t mass = 0;
  };

  void histogram() const {
    std::fill_n(counts_, kBins, 0);
    std::fill_n(masses_, kBins, 0);
    std::array<uint64_t, kTile> masses;
    for (uint32_t first = 0; first < width_; first += kTile) {
      const uint32_t count = std::min(kTile, width_ - first);
      const uint16_t* bins = bins_ + first;
      isa().weigh(logits_ + first, count, filters_, bins_ + first, masses.data());
#pragma GCC unroll 4
      for (uint32_t i = 0; i < count; ++i) masses_[bins[i]] += masses[i];
      if (!filters_.cuts(Measure::Count)) continue;
      for (uint32_t i = 0; i < count; ++i) counts_[bins[i]] += filters_.countOf(logits_[first + i]);
    }
  }

  // Lists the keys of one bin in order, as signed integers.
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

  KeptPrefix cutAt(Measure measure, uint64_t left) const {
    const uint32_t bin = findCrossing(measure == Measure::Count ? counts_ : masses_, kBins, left);
    KeptPrefix cut{kLastTokenKey, std::reduce(masses_, masses_ + bin)};
    if (bin == kBins) return cut;
    for (const int64_t listed : list(static_cast<uint16_t>(bin))) {
      cut.last = static_cast<TokenKey>(listed) ^ kSign;
      cut.mass += filters_.massOf(logitOf(cut.last));
      const uint64_t share = filters_.measureOf(measure, logitOf(cut.last));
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
  uint64_t* counts_;
  uint64_t* masses_;
};

}  // namespace hipsort::cpu
