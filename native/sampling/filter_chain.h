// Applies any filters in any order, and draws, as docs/sampling.md specifies. Whatever the filters,
// the tokens that are still kept are one interval of the best-first order.
#pragma once

#include "sampling/filters.h"
#include "sampling/terms.h"

namespace hipsort {

// An order in which tokens are added up. It gives every token a rank of its own.
struct Ranking {
  // Typicality goes outwards from the mean exponent, at which a token's surprise is the entropy.
  enum class By : uint8_t { Key, Id, Typicality };

  By by;
  Softmax softmax{};
  float mean = 0;

  HIPSORT_ALWAYS_INLINE uint64_t operator()(TokenKey key) const {
    if (by != By::Typicality) return by == By::Key ? key : tokenOf(key);
    const float distance = __builtin_fabsf(softmax.exponent(logitOf(key)) - mean);
    const uint64_t tieBreak = isAboveMean(key) ? uint64_t{1} << 32 | ~tokenOf(key) : tokenOf(key);
    return uint64_t{__builtin_bit_cast(uint32_t, distance)} << 33 | tieBreak;
  }

  // No token whose key is past this one has a lesser rank.
  HIPSORT_ALWAYS_INLINE uint64_t leastPast(TokenKey key) const {
    if (by != By::Typicality) return by == By::Key ? key + 1 : 0;
    return isAboveMean(key) ? 0 : (*this)(tokenKeyOf(logitOf(key), 0));
  }

 private:
  HIPSORT_ALWAYS_INLINE bool isAboveMean(TokenKey key) const {
    return softmax.exponent(logitOf(key)) > mean;
  }
};

struct StepRandom {
  uint64_t draw;
  float coin;  // XTC's, from 0 to below 1.

  static HIPSORT_ALWAYS_INLINE StepRandom of(const Request& request) {
    const bool tosses = request.uses(Stage::Xtc);
    const uint64_t coin = tosses ? randomBits(request.seed, request.step, RandomUse::XtcCoin) : 0;
    return {randomBits(request.seed, request.step), static_cast<float>(coin >> 40) * 0x1p-24F};
  }
};

inline constexpr uint64_t kNeverReached = ~uint64_t{0};

struct alignas(16) RankedTerm {
  uint64_t rank;
  uint64_t term;
};

struct KeptExtent {
  uint64_t count;
  float leastLogit;
};

// The terms of top-n-sigma's mean and variance, and the mean of such terms.
HIPSORT_ALWAYS_INLINE TokenTerm depthsOf(const Softmax& softmax, KeptExtent extent) {
  TokenTerm term{TokenTerm::Kind::Depth, softmax};
  term.span = term.dropOf(extent.leastLogit);
  return term;
}

HIPSORT_ALWAYS_INLINE double meanOf(const TokenTerm& term, KeptExtent extent, uint64_t sum) {
  return static_cast<double>(sum) / static_cast<double>(extent.count * term.softmax.peakWeight());
}

HIPSORT_ALWAYS_INLINE TokenTerm deviationsOf(const TokenTerm& depths, KeptExtent extent,
                                             uint64_t sumOfDepths) {
  return {TokenTerm::Kind::SquaredDeviation, depths.softmax, depths.span,
          static_cast<float>(meanOf(depths, extent, sumOfDepths))};
}

// A backend gives it two views of one row: a list of the best tokens, which is quick and settles
// most steps, and the whole row. Each has these, over the tokens of an interval:
//
//   sum(kept, term)
//   extent(kept)
//   select(kept, rankOf, term, target): the rank at which the terms' running sum reaches `target`,
//                                       or kNeverReached.
//   hull(kept, rankOf, edge): the interval from the first token of at most that rank to the last.
//
// The list also has size(), and lastThat(kept, passes): the last token whose logit passes.
//
// On a GPU, every thread of a block runs the chain, and gets the same answers. All stages go
// through the same phases, so that a kernel holds one copy of each.
template <class List, class Row>
class FilterChain {
 public:
  // `listed` starts at the row's best token. It ends in kLastTokenKey if the list has all that are
  // above -Infinity.
  HIPSORT_ALWAYS_INLINE FilterChain(const Request& request, const StepRandom& random,
                                    uint32_t width, KeyInterval listed, List& list, Row& row)
      : request_(request),
        random_(random),
        list_(list),
        row_(row),
        lastListed_(listed.last),
        softmax_(Softmax::of(logitOf(listed.first), Softmax::kUnitScale, width)),
        rowSoftmax_(Softmax::of(softmax_.peak, request.filteringScale(), width)),
        kept_{listed.first, lastKeyWith(softmax_.peak == -kNeverDrawn ? keyOf(softmax_.peak)
                                                                      : keyOf(kNeverDrawn) - 1)} {}

  HIPSORT_ALWAYS_INLINE Drawn draw() {
    if (request_.fullMass && request_.uses(Stage::TopP)) {
      rowMass_ = sum({TokenTerm::Kind::Weight, rowSoftmax_});
    }
    HIPSORT_NO_UNROLL
    for (StageList stages = request_.stages;;) {
      const Stage stage = stages.pop();
      if (stage == Stage::Temperature) applyTemperature();
      if (stage == Stage::Temperature || isIdle(stage)) continue;
      const uint64_t mass = weighs(stage) ? sum(weights()) : 0;
      const Ranking rankOf = rankingOf(stage, mass);
      const uint64_t edge = edgeOf(stage, rankOf, mass);
      if (stage == Stage::Draw) {
        return {static_cast<int32_t>(edge), softmax_.peak, {kept_.first, kept_.last, mass}};
      }
      keep(stage, rankOf, edge);
    }
  }

 private:
  HIPSORT_ALWAYS_INLINE void applyTemperature() {
    softmax_.scale = request_.scale;
    if (request_.greedy) kept_.last = kept_.first;
  }

  HIPSORT_ALWAYS_INLINE bool isIdle(Stage stage) const {
    if (stage == Stage::Xtc) return random_.coin >= request_.xtcProbability;
    return stage == Stage::TopK && listHoldsAll() && list_.size() <= request_.topK;
  }

  static HIPSORT_ALWAYS_INLINE bool weighs(Stage stage) {
    return stage != Stage::TopNSigma && stage != Stage::TopK && stage != Stage::MinP;
  }

  HIPSORT_ALWAYS_INLINE Ranking rankingOf(Stage stage, uint64_t mass) {
    if (stage != Stage::TypicalP)
      return {stage == Stage::Draw ? Ranking::By::Id : Ranking::By::Key};
    const auto surprise = static_cast<double>(sum({TokenTerm::Kind::WeightedSurprise, softmax_}));
    const auto mean = -static_cast<float>(surprise / static_cast<double>(mass));
    return {Ranking::By::Typicality, softmax_, mean};
  }

  // The last rank that a filter keeps, or that XTC finds too likely. For the draw, it is the token.
  HIPSORT_ALWAYS_INLINE uint64_t edgeOf(Stage stage, const Ranking& rankOf, uint64_t mass) {
    if (stage == Stage::TopNSigma) return lastWithinSigmas();
    if (stage == Stage::MinP || stage == Stage::Xtc) {
      const float least = stage == Stage::MinP ? request_.leastExponent : exponentOfXtc(mass);
      if (least > 0) return 0;
      return lastThat([&](float logit) { return softmax_.exponent(logit) >= least; });
    }
    TokenTerm term = weights();
    uint64_t target = request_.topK;
    if (stage == Stage::TopK) {
      term.kind = TokenTerm::Kind::One;
    } else if (stage == Stage::TopP) {
      if (request_.fullMass) term.softmax = rowSoftmax_;
      target = massToKeep(request_.fullMass ? rowMass_ : mass, request_.topP);
    } else if (stage == Stage::TypicalP) {
      target = static_cast<uint64_t>(static_cast<double>(mass) * request_.typicalP) + 1;
    } else {
      target = massToDraw(random_.draw, mass);
    }
    const uint64_t edge = list_.select(kept_, rankOf, term, target);
    return listSettles(rankOf, edge) ? edge : row_.select(kept_, rankOf, term, target);
  }

  HIPSORT_ALWAYS_INLINE void keep(Stage stage, const Ranking& rankOf, uint64_t edge) {
    if (stage != Stage::TypicalP && stage != Stage::Xtc) {
      if (edge < kept_.last) kept_.last = edge;
      return;
    }
    const KeyInterval hull = listSettles(rankOf, edge) ? list_.hull(kept_, rankOf, edge)
                                                       : row_.hull(kept_, rankOf, edge);
    if (hull.first > hull.last) return;
    kept_ = stage == Stage::Xtc ? KeyInterval{hull.last, kept_.last} : hull;
    softmax_.peak = logitOf(kept_.first);
  }

  HIPSORT_ALWAYS_INLINE TokenKey lastWithinSigmas() {
    const KeptExtent extent = listHoldsAll() ? list_.extent(kept_) : row_.extent(kept_);
    const TokenTerm depths = depthsOf(softmax_, extent);
    if (!(depths.span > 0)) return kLastTokenKey;
    const TokenTerm term = deviationsOf(depths, extent, sum(depths));
    const double variance = meanOf(term, extent, sum(term));
    const double most = static_cast<double>(request_.topNSigma) * request_.topNSigma * variance;
    const auto mostSquare = static_cast<float>(most < 1 ? most : 1);
    return lastThat(
        [&](float logit) { return term.depthOf(logit) * term.depthOf(logit) <= mostSquare; });
  }

  // The softmax exponent of a token whose probability equals XTC's threshold.
  HIPSORT_ALWAYS_INLINE float exponentOfXtc(uint64_t mass) const {
    const double weight = static_cast<double>(mass) * request_.xtcThreshold * kJustUnderOne;
    return weight > 0 ? static_cast<float>(logarithm2(weight) - softmax_.peakBits()) : kNeverDrawn;
  }

  // `passes` holds from the peak down to some logit. Beyond the list, a bisection finds that one.
  template <class Passes>
  HIPSORT_ALWAYS_INLINE TokenKey lastThat(const Passes& passes) const {
    if (listHoldsAll()) return list_.lastThat(kept_, passes);
    uint32_t passing = logitKeyOf(kept_.first);
    HIPSORT_NO_UNROLL
    for (uint32_t failing = logitKeyOf(kept_.last) + 1; failing - passing > 1;) {
      const uint32_t middle = passing + (failing - passing) / 2;
      const bool passed = passes(logitOfKey(middle));
      passing = passed ? middle : passing;
      failing = passed ? failing : middle;
    }
    return lastKeyWith(passing);
  }

  HIPSORT_ALWAYS_INLINE uint64_t sum(const TokenTerm& term) {
    return listHoldsAll() ? list_.sum(kept_, term) : row_.sum(kept_, term);
  }

  HIPSORT_ALWAYS_INLINE TokenTerm weights() const { return {TokenTerm::Kind::Weight, softmax_}; }

  HIPSORT_ALWAYS_INLINE bool listHoldsAll() const { return kept_.last <= lastListed_; }

  // Whether the list has every kept token up to rank `edge`, so that the row needn't be read.
  HIPSORT_ALWAYS_INLINE bool listSettles(const Ranking& rankOf, uint64_t edge) const {
    return listHoldsAll() || edge < rankOf.leastPast(lastListed_);
  }

  const Request& request_;
  const StepRandom& random_;
  List& list_;
  Row& row_;
  TokenKey lastListed_;
  Softmax softmax_;     // From the best token that is still kept.
  Softmax rowSoftmax_;  // From the row's best token, for a top-p that measures against the row.
  uint64_t rowMass_ = 0;
  KeyInterval kept_;
};

}  // namespace hipsort
