// Applies any filters in any order, and draws, as docs/sampling.md specifies. Whatever the filters,
// the tokens that are still kept are one interval of the best-first order.
#pragma once

#include "sampling/filters.h"
#include "sampling/terms.h"

namespace hipsort {

// Orders in which tokens are added up. Each gives every token a rank of its own.

struct ByKey {
  HIPSORT_ALWAYS_INLINE uint64_t operator()(TokenKey key) const { return key; }
};

struct ById {
  HIPSORT_ALWAYS_INLINE uint64_t operator()(TokenKey key) const { return tokenOf(key); }
};

// Outwards from the mean exponent, at which a token's surprise equals the entropy.
struct ByTypicality {
  Softmax softmax;
  float mean;

  HIPSORT_ALWAYS_INLINE bool isAbove(TokenKey key) const {
    return softmax.exponent(logitOf(key)) > mean;
  }

  HIPSORT_ALWAYS_INLINE uint64_t operator()(TokenKey key) const {
    const float distance = __builtin_fabsf(softmax.exponent(logitOf(key)) - mean);
    const uint64_t tieBreak = isAbove(key) ? uint64_t{1} << 32 | ~tokenOf(key) : tokenOf(key);
    return uint64_t{__builtin_bit_cast(uint32_t, distance)} << 33 | tieBreak;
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

// A backend gives it two views of one row: a list of the best tokens, which is quick and settles
// most steps, and the whole row. Each has these, over the tokens of an interval:
//
//   sum(kept, term)
//   extent(kept)
//   hull(kept, holds): the interval from the first token for which holds(key) to the last.
//   select(kept, rankOf, term, target): the rank at which the terms' running sum reaches `target`,
//                                       or kNeverReached.
//
// On a GPU, every thread of a block runs the chain, and gets the same answers.
template <class List, class Row>
class FilterChain {
 public:
  // `listed` starts at the row's best token. It ends in kLastTokenKey if the list has all that are
  // above -Infinity.
  HIPSORT_ALWAYS_INLINE FilterChain(const Request& request, uint32_t width, KeyInterval listed,
                                    List& list, Row& row)
      : request_(request),
        list_(list),
        row_(row),
        lastListed_(listed.last),
        softmax_(Softmax::of(logitOf(listed.first), Softmax::kUnitScale, width)),
        rowSoftmax_(Softmax::of(softmax_.peak, request.filteringScale(), width)),
        kept_{listed.first, lastKeyWith(softmax_.peak == -kNeverDrawn ? keyOf(softmax_.peak)
                                                                      : keyOf(kNeverDrawn) - 1)} {}

  HIPSORT_ALWAYS_INLINE Drawn draw() {
    if (request_.fullMass && request_.topP < 1)
      rowMass_ = sum({TokenTerm::Kind::Weight, rowSoftmax_});
    HIPSORT_NO_UNROLL
    for (unsigned place = 0; place < request_.order.length(); ++place) {
      const Stage stage = request_.order.at(place);
      if (request_.uses(stage)) apply(stage);
      softmax_.peak = logitOf(kept_.first);
    }
    const uint64_t mass = sum(weights());
    const uint64_t target = massToDraw(randomBits(request_.seed, request_.step), mass);
    const uint64_t token = ask(listHoldsAll(), [&](auto& tokens) {
      return tokens.select(kept_, ById{}, weights(), target);
    });
    return {static_cast<int32_t>(token), softmax_.peak, {kept_.first, kept_.last, mass}};
  }

 private:
  HIPSORT_ALWAYS_INLINE void apply(Stage stage) {
    switch (stage) {
      case Stage::TopNSigma:
        return applyTopNSigma();
      case Stage::TopK:
        return keepUpTo({TokenTerm::Kind::One, softmax_}, request_.topK);
      case Stage::TypicalP:
        return applyTypicalP();
      case Stage::TopP:
        return keepUpTo({TokenTerm::Kind::Weight, request_.fullMass ? rowSoftmax_ : softmax_},
                        massToKeep(request_.fullMass ? rowMass_ : sum(weights()), request_.topP));
      case Stage::MinP:
        return keepWhile(
            [&](float logit) { return softmax_.exponent(logit) >= request_.leastExponent; });
      case Stage::Xtc:
        return applyXtc();
      case Stage::Temperature:
        softmax_.scale = request_.scale;
        if (request_.greedy) kept_.last = kept_.first;
    }
  }

  HIPSORT_ALWAYS_INLINE void applyTopNSigma() {
    const KeptExtent extent =
        ask(listHoldsAll(), [&](auto& tokens) { return tokens.extent(kept_); });
    TokenTerm term{TokenTerm::Kind::Depth, softmax_};
    term.span = term.dropOf(extent.leastLogit);
    if (!(term.span > 0)) return;
    const auto whole = static_cast<double>(extent.count * softmax_.peakWeight());
    term.meanDepth = static_cast<float>(static_cast<double>(sum(term)) / whole);
    term.kind = TokenTerm::Kind::SquaredDeviation;
    const double variance = static_cast<double>(sum(term)) / whole;
    const double most = static_cast<double>(request_.topNSigma) * request_.topNSigma * variance;
    const auto mostSquare = static_cast<float>(most < 1 ? most : 1);
    keepWhile([&](float logit) { return term.depthOf(logit) * term.depthOf(logit) <= mostSquare; });
  }

  HIPSORT_ALWAYS_INLINE void applyTypicalP() {
    const auto mass = static_cast<double>(sum(weights()));
    const auto surprise = static_cast<double>(sum({TokenTerm::Kind::WeightedSurprise, softmax_}));
    const ByTypicality rankOf{softmax_, -static_cast<float>(surprise / mass)};
    const uint64_t target = static_cast<uint64_t>(mass * request_.typicalP) + 1;
    uint64_t leastUnlisted = kNeverReached;
    if (!listHoldsAll()) {
      leastUnlisted = rankOf.isAbove(lastListed_) ? 0 : rankOf(lastListed_ >> 32 << 32);
    }
    uint64_t edge = list_.select(kept_, rankOf, weights(), target);
    const bool listSettles = edge < leastUnlisted;
    if (HIPSORT_UNLIKELY(!listSettles)) edge = row_.select(kept_, rankOf, weights(), target);
    keepHullOf(listSettles, [&](TokenKey key) { return rankOf(key) <= edge; });
  }

  HIPSORT_ALWAYS_INLINE void applyXtc() {
    const uint64_t coin = randomBits(request_.seed, request_.step, RandomUse::XtcCoin) >> 40;
    if (static_cast<float>(coin) * 0x1p-24F >= request_.xtcProbability) return;
    const double leastWeight =
        static_cast<double>(sum(weights())) * request_.xtcThreshold * kJustUnderOne;
    const float leastExponent =
        leastWeight > 0 ? static_cast<float>(logarithm2(leastWeight) - softmax_.peakBits())
                        : kNeverDrawn;
    // The best token counts too, so that there is always a last one.
    const KeyInterval before = kept_;
    const auto reaches = [&](TokenKey key) {
      return key <= before.first || softmax_.exponent(logitOf(key)) >= leastExponent;
    };
    keepHullOf(listHoldsAll() || !reaches(lastListed_), reaches);
    kept_ = {kept_.last, before.last};
  }

  // Keeps the best tokens, up to the one at which their terms add up to `target`.
  HIPSORT_ALWAYS_INLINE void keepUpTo(const TokenTerm& term, uint64_t target) {
    TokenKey last = list_.select(kept_, ByKey{}, term, target);
    if (HIPSORT_UNLIKELY(last == kNeverReached && !listHoldsAll())) {
      last = row_.select(kept_, ByKey{}, term, target);
    }
    if (last < kept_.last) kept_.last = last;
  }

  // `passes` holds for the peak and down to some logit, which a bisection finds with no tokens
  // read.
  template <class Passes>
  HIPSORT_ALWAYS_INLINE void keepWhile(const Passes& passes) {
    uint32_t passing = logitKeyOf(kept_.first);
    HIPSORT_NO_UNROLL
    for (uint32_t failing = logitKeyOf(kept_.last) + 1; failing - passing > 1;) {
      const uint32_t middle = passing + (failing - passing) / 2;
      const bool passed = passes(logitOfKey(middle));
      passing = passed ? middle : passing;
      failing = passed ? failing : middle;
    }
    if (lastKeyWith(passing) < kept_.last) kept_.last = lastKeyWith(passing);
  }

  template <class Holds>
  HIPSORT_ALWAYS_INLINE void keepHullOf(bool listSettles, const Holds& holds) {
    const KeyInterval hull =
        ask(listSettles, [&](auto& tokens) { return tokens.hull(kept_, holds); });
    // It is empty only if another thread changed the logits.
    if (hull.first <= hull.last) kept_ = hull;
  }

  HIPSORT_ALWAYS_INLINE uint64_t sum(const TokenTerm& term) {
    return ask(listHoldsAll(), [&](auto& tokens) { return tokens.sum(kept_, term); });
  }

  template <class Question>
  HIPSORT_ALWAYS_INLINE auto ask(bool listSettles, const Question& question) {
    return HIPSORT_UNLIKELY(!listSettles) ? question(row_) : question(list_);
  }

  HIPSORT_ALWAYS_INLINE TokenTerm weights() const { return {TokenTerm::Kind::Weight, softmax_}; }
  HIPSORT_ALWAYS_INLINE bool listHoldsAll() const { return kept_.last <= lastListed_; }

  const Request& request_;
  List& list_;
  Row& row_;
  TokenKey lastListed_;
  Softmax softmax_;     // From the best token that is still kept.
  Softmax rowSoftmax_;  // From the row's best token, for a top-p that measures against the row.
  uint64_t rowMass_ = 0;
  KeyInterval kept_;
};

}  // namespace hipsort
