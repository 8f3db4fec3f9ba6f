// What one row's draw depends on, beside its logits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sampling/logits_processor.h"

namespace hipsort {

enum class FilterOrder : uint8_t { Transformers, Vllm, LlamaCpp };

// The options that may differ from row to row.
enum class Option : uint8_t { Temperature, TopK, TopP, MinP, Step, Seed };
inline constexpr unsigned kOptions = 6;

std::string_view nameOf(Option option);
[[noreturn]] void failOption(Option option, double value);

// The kinds of a draw's error word. Each Option follows kBadOption, and reports a float's bits.
enum DrawError : uint8_t { kBadSlot = 1, kRepeatedSlot, kBadDraft, kBadToken, kBadOption };
[[noreturn]] void failDraw(int32_t value, uint32_t kind, size_t slots);

// The most tokens that a row draws from as a sorted list of its best.
inline constexpr uint32_t kLongestShortlist = 256;
// A first try, where top-p decides how many. It is quicker, and holds most models' nucleus.
inline constexpr uint32_t kUsualNucleus = 96;

struct LogprobRequest {
  uint32_t top = 0;  // How many of the best tokens to list.
  bool drawn = false;
  bool processed = false;  // Otherwise they are of the raw logits.

  HIPSORT_PORTABLE bool any() const { return drawn || top > 0; }
};

// Zero bits are an inactive request.
struct Request {
  uint64_t seed = 0;
  uint32_t step = 0;
  uint32_t topK = 0;
  float topP = 1;
  float scale = Softmax::kUnitScale;  // Of the temperature.
  float leastExponent = kNeverDrawn;  // Of min-p.
  bool greedy = false;
  FilterOrder order = FilterOrder::Transformers;
  bool fullMass = false;
  bool active = false;
  LogprobRequest logprobs{};
  Penalties penalties{};
  BiasList bias{};
  TokenHistory history{};

  // False if the option can't take the value. Not for the seed, which a double can't hold.
  HIPSORT_PORTABLE bool set(Option option, double value) {
    constexpr double kLeastFloat = 0x1p-126;
    constexpr double kMostFloat = 0x1p127;
    constexpr double kMostWord = 0xFFFFFFFF;
    if (option == Option::TopK && value == -1) value = 0;
    if (!(value >= 0) || value > 0x1.FFFFFFFFFFFFFp1023) return false;
    if (option == Option::Temperature) {
      greedy = value == 0;
      const double raised = greedy ? 1 : value < kLeastFloat ? kLeastFloat : value;
      scale = Softmax::scaleOf(static_cast<float>(raised < kMostFloat ? raised : kMostFloat));
      return true;
    }
    if (option == Option::TopP) {
      if (value <= 1) topP = static_cast<float>(value);
      return value <= 1;
    }
    if (option == Option::MinP) {
      const auto minP = static_cast<float>(value < 1 ? value : 1);
      leastExponent = minP > 0 ? static_cast<float>(logarithm2(minP)) : kNeverDrawn;
      return true;
    }
    const auto word = static_cast<uint32_t>(value < kMostWord ? value : kMostWord);
    if (option == Option::Step) step = word;
    if (option == Option::TopK) topK = word;
    return word == value || (option == Option::TopK && value > kMostWord);
  }

  // How many of the best tokens top-k leaves.
  HIPSORT_PORTABLE uint32_t keptOf(uint32_t width) const {
    const uint32_t target = greedy ? 1 : topK;
    return target == 0 || target > width ? width : target;
  }

  // The scale at which top-p and min-p measure.
  HIPSORT_PORTABLE float filteringScale() const {
    return order == FilterOrder::LlamaCpp ? Softmax::kUnitScale : scale;
  }

  HIPSORT_PORTABLE bool hasMinP() const { return leastExponent > kNeverDrawn; }

  HIPSORT_PORTABLE bool minPBeforeTopP() const {
    return order == FilterOrder::Vllm && !fullMass && hasMinP();
  }

  // Whether top-p needs the mass of the whole row, which a shortlist doesn't show.
  HIPSORT_PORTABLE bool weighsRow(uint32_t width) const {
    const uint32_t kept = keptOf(width);
    if (topP == 1 || kept == 1 || minPBeforeTopP()) return false;
    return kept == width ? width > kLongestShortlist : fullMass;
  }

  // Whether it draws from a row too wide for a shortlist, with temperature alone.
  HIPSORT_PORTABLE bool drawsFromAll(uint32_t width) const {
    return width > kLongestShortlist && keptOf(width) == width && topP == 1 && !hasMinP();
  }

  // Whether a shortlist may leave out the tokens that fail min-p, since nothing adds them up.
  HIPSORT_PORTABLE bool listsByMinP(uint32_t width) const {
    return hasMinP() && (topP == 1 || minPBeforeTopP() || weighsRow(width));
  }

  // Whether the tokens that it keeps can turn out to fit a shortlist.
  HIPSORT_PORTABLE bool mayShortlist(uint32_t width) const {
    return keptOf(width) <= kLongestShortlist || weighsRow(width) || listsByMinP(width);
  }
};

}  // namespace hipsort
