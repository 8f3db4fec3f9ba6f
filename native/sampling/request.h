// What one row's draw depends on, beside its logits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sampling/dry.h"
#include "sampling/filter_order.h"

namespace hipsort {

// The options that may differ from row to row.
enum class Option : uint8_t {
  Temperature,
  TopK,
  TopP,
  MinP,
  TopNSigma,
  TypicalP,
  XtcProbability,
  XtcThreshold,
  Step,
  Seed
};
inline constexpr unsigned kOptions = 10;

std::string_view nameOf(Option option);
[[noreturn]] void failOption(Option option, double value);

enum class Engine : uint8_t { Transformers, Vllm, LlamaCpp };
FilterOrder orderOf(Engine engine);
// Refuses a stage that comes twice.
FilterOrder orderOf(std::span<const Stage> stages);

// How many of the last tokens count, or nothing for all of them.
std::optional<uint32_t> checkedWindow(std::string_view name, double window);

// The kinds of a draw's error word. Each Option follows kBadOption, and reports a float's bits.
enum DrawError : uint8_t { kBadSlot = 1, kRepeatedSlot, kBadDraft, kBadToken, kBadOption };
[[noreturn]] void failDraw(int32_t value, uint32_t kind, size_t slots);

// The most tokens that a row draws from as a sorted list of its best.
inline constexpr uint32_t kLongestShortlist = 256;
// The length of list that is tried first where top-p decides it. It holds most models' nucleus.
inline constexpr uint32_t kUsualNucleus = 96;

struct LogprobRequest {
  uint32_t top = 0;  // How many of the best tokens to list.
  bool drawn = false;
  bool processed = false;  // Otherwise they are of the raw logits.

  HIPSORT_ALWAYS_INLINE bool any() const { return drawn || top > 0; }
};

// How a request's filters are applied. All routes give the same tokens where several could serve.
enum class Route : uint8_t {
  OnePass,    // By Filters.
  ListChain,  // By a FilterChain that needs only the tokens which a short top-k keeps.
  RowChain    // By one that may read the whole row.
};

// Zero bits are an inactive request.
struct Request {
  uint64_t seed = 0;
  uint32_t step = 0;
  uint32_t topK = 0;
  float topP = 1;
  float scale = Softmax::kUnitScale;  // Of the temperature.
  float leastExponent = kNeverDrawn;  // Of min-p.
  float topNSigma = 0;
  float typicalP = 1;
  float xtcProbability = 0;
  float xtcThreshold = 0.1F;
  FilterOrder order{};  // Set it before any Option.
  StageList stages{};   // Those that a FilterChain applies.
  bool greedy = false;
  Route route = Route::OnePass;
  bool fullMass = false;
  bool active = false;
  LogprobRequest logprobs{};
  Penalties penalties{};
  BiasList bias{};
  TokenHistory history{};
  Dry* dry = nullptr;

  // False if the option can't take the value. Not for the seed, which a double can't hold.
  HIPSORT_PORTABLE bool set(Option option, double value) {
    if (!store(option, value)) return false;
    route = !needsChain()           ? Route::OnePass
            : startsWithShortlist() ? Route::ListChain
                                    : Route::RowChain;
    if (chained()) listStages();
    return true;
  }

  HIPSORT_ALWAYS_INLINE bool chained() const { return route != Route::OnePass; }

  // Whether the stage can change anything.
  HIPSORT_ALWAYS_INLINE bool uses(Stage stage) const {
    switch (stage) {
      case Stage::TopNSigma:
        return topNSigma > 0;
      case Stage::TopK:
        return topK > 0;
      case Stage::TypicalP:
        return typicalP < 1;
      case Stage::TopP:
        return topP < 1;
      case Stage::MinP:
        return hasMinP();
      case Stage::Xtc:
        return xtcProbability > 0;
      default:
        return greedy || scale != Softmax::kUnitScale;
    }
  }

  HIPSORT_ALWAYS_INLINE bool hasMinP() const { return leastExponent > kNeverDrawn; }

  // The scale at which top-p measures, or min-p where there is no top-p.
  HIPSORT_ALWAYS_INLINE float filteringScale() const {
    const bool unscaled = order.isBefore(topP < 1 ? Stage::TopP : Stage::MinP, Stage::Temperature);
    return unscaled ? Softmax::kUnitScale : scale;
  }

  // Whether its chain starts with top-n-sigma over the whole row.
  HIPSORT_ALWAYS_INLINE bool startsWithSigmas() const {
    StageList rest = stages;
    Stage first = rest.pop();
    if (first == Stage::Temperature && !greedy) first = rest.pop();
    return active && route == Route::RowChain && first == Stage::TopNSigma;
  }

  // The same request, for a FilterChain even if it needs none.
  Request asChain() const {
    Request request = *this;
    request.listStages();
    return request;
  }

  // How many of the best tokens a FilterChain gets as a list.
  HIPSORT_ALWAYS_INLINE uint32_t listedForChain(uint32_t width, uint32_t longest) const {
    const uint32_t length = topK > 0 && topK <= longest ? topK : kLongestShortlist;
    return length < width ? length : width;
  }

  // The members below are for Route::OnePass.

  // How many of the best tokens top-k leaves.
  HIPSORT_ALWAYS_INLINE uint32_t keptOf(uint32_t width) const {
    const uint32_t target = greedy ? 1 : topK;
    return target == 0 || target > width ? width : target;
  }

  HIPSORT_ALWAYS_INLINE bool minPBeforeTopP() const {
    return order.isBefore(Stage::MinP, Stage::TopP) && !fullMass && hasMinP();
  }

  // Whether top-p needs the mass of the whole row, which a shortlist doesn't show.
  HIPSORT_ALWAYS_INLINE bool weighsRow(uint32_t width) const {
    const uint32_t kept = keptOf(width);
    if (topP == 1 || kept == 1 || minPBeforeTopP()) return false;
    return kept == width ? width > kLongestShortlist : fullMass;
  }

  // Whether it draws from a row too wide for a shortlist, with temperature alone.
  HIPSORT_ALWAYS_INLINE bool drawsFromAll(uint32_t width) const {
    return width > kLongestShortlist && keptOf(width) == width && topP == 1 && !hasMinP();
  }

  // Whether a shortlist may leave out the tokens that fail min-p, since nothing adds them up.
  HIPSORT_ALWAYS_INLINE bool listsByMinP(uint32_t width) const {
    return hasMinP() && (topP == 1 || minPBeforeTopP() || weighsRow(width));
  }

  // Whether the tokens that it keeps can turn out to fit a shortlist.
  HIPSORT_ALWAYS_INLINE bool mayShortlist(uint32_t width) const {
    return keptOf(width) <= kLongestShortlist || weighsRow(width) || listsByMinP(width);
  }

 private:
  HIPSORT_PORTABLE bool store(Option option, double value) {
    constexpr double kLeastFloat = 0x1p-126;
    constexpr double kMostFloat = 0x1p127;
    constexpr double kMostWord = 0xFFFFFFFF;
    if ((option == Option::TopK && value == -1) || (option == Option::TopNSigma && value < 0)) {
      value = 0;
    }
    if (!(value >= 0) || value > 0x1.FFFFFFFFFFFFFp1023) return false;
    const auto single = static_cast<float>(value < kMostFloat ? value : kMostFloat);
    const auto word = static_cast<uint32_t>(value < kMostWord ? value : kMostWord);
    switch (option) {
      case Option::Temperature:
        greedy = value == 0;
        scale = Softmax::scaleOf(greedy ? 1 : value < kLeastFloat ? 0x1p-126F : single);
        return true;
      case Option::TopK:
        topK = word;
        return word == value || value > kMostWord;
      case Option::TopP:
        topP = single;
        return value <= 1;
      case Option::MinP:
        leastExponent =
            single > 0 ? static_cast<float>(logarithm2(single < 1 ? single : 1)) : kNeverDrawn;
        return true;
      case Option::TopNSigma:
        topNSigma = single;
        return true;
      case Option::TypicalP:
        typicalP = single;
        return value <= 1;
      case Option::XtcProbability:
        xtcProbability = single;
        return value <= 1;
      case Option::XtcThreshold:
        xtcThreshold = single;
        return value <= 1;
      default:
        step = word;
        return word == value;
    }
  }

  HIPSORT_PORTABLE void listStages() {
    stages = {};
    HIPSORT_NO_UNROLL
    for (unsigned place = order.length(); place > 0; --place) {
      if (uses(order.at(place - 1))) stages.prepend(order.at(place - 1));
    }
  }

  HIPSORT_PORTABLE bool startsWithShortlist() const {
    const auto precedes = [&](Stage stage) {
      return uses(stage) && order.isBefore(stage, Stage::TopK);
    };
    return topK > 0 && topK <= kLongestShortlist && !(fullMass && uses(Stage::TopP)) &&
           !precedes(Stage::TopNSigma) && !precedes(Stage::TypicalP) && !precedes(Stage::TopP) &&
           !precedes(Stage::Xtc);
  }

  HIPSORT_PORTABLE bool needsChain() const {
    const auto isUnscaled = [&](Stage stage) { return order.isBefore(stage, Stage::Temperature); };
    const auto dropsBest = [&](Stage stage) {
      return uses(stage) && (!greedy || isUnscaled(stage));
    };
    if (dropsBest(Stage::TypicalP) || dropsBest(Stage::Xtc)) return true;
    if (greedy) return false;
    if (uses(Stage::TopNSigma)) return true;
    return uses(Stage::TopP) &&
           ((uses(Stage::TopK) && order.isBefore(Stage::TopP, Stage::TopK)) ||
            (uses(Stage::MinP) && isUnscaled(Stage::MinP) != isUnscaled(Stage::TopP)));
  }
};

// Refuses a stage that the request uses and its order leaves out.
void requireListed(const Request& request);
// The same for an option that only the device can read.
void requireListed(const FilterOrder& order, Option resident);

}  // namespace hipsort
