#include "sampling/request.h"

#include <array>
#include <bit>
#include <cmath>

#include "common/error.h"
#include "ops/call_site.h"

namespace hipsort {
namespace {

struct OptionInfo {
  std::string_view name;
  std::string_view range;
  std::optional<Stage> stage;  // The one that it can turn on.
};

constexpr std::array<OptionInfo, kOptions> kOptionInfos{{
    {"temperature", "a finite number from 0 up", Stage::Temperature},
    {"topK", "an integer from -1 up", Stage::TopK},
    {"topP", "from 0 to 1", Stage::TopP},
    {"minP", "a finite number from 0 up", Stage::MinP},
    {"topNSigma", "a finite number", Stage::TopNSigma},
    {"typicalP", "from 0 to 1", Stage::TypicalP},
    {"xtc.probability", "from 0 to 1", Stage::Xtc},
    {"xtc.threshold", "from 0 to 1", std::nullopt},
    {"step", "an integer from 0 to 4294967295", std::nullopt},
    {"seed", "an integer", std::nullopt},
}};

constexpr FilterOrder orderWith(const std::array<Stage, kStages>& stages) {
  FilterOrder order;
  for (const Stage stage : stages) order.append(stage);
  return order;
}

std::string_view nameOf(Stage stage) {
  constexpr std::array kNames{"topNSigma", "topK", "typicalP",   "topP",
                              "minP",      "xtc",  "temperature"};
  return kNames.at(static_cast<size_t>(stage));
}

[[noreturn]] void failUnlisted(Stage stage, std::string_view because) {
  fail(ErrorCode::InvalidArgValue, "order must list '", nameOf(stage), "', since that option is ",
       because);
}

}  // namespace

std::string_view nameOf(Option option) { return kOptionInfos.at(static_cast<size_t>(option)).name; }

void failOption(Option option, double value) {
  const OptionInfo& info = kOptionInfos.at(static_cast<size_t>(option));
  fail(ErrorCode::OutOfRange, info.name, " must be ", info.range, ", but got ", numberText(value));
}

FilterOrder orderOf(Engine engine) {
  using enum Stage;
  static constexpr std::array kOrders{
      orderWith({Temperature, TopNSigma, TopK, TopP, MinP, TypicalP, Xtc}),
      orderWith({Temperature, TopNSigma, MinP, TopK, TopP, TypicalP, Xtc}),
      orderWith({TopNSigma, TopK, TypicalP, TopP, MinP, Xtc, Temperature})};
  return kOrders.at(static_cast<size_t>(engine));
}

FilterOrder orderOf(std::span<const Stage> stages) {
  FilterOrder order;
  for (const Stage stage : stages) {
    if (order.has(stage)) {
      fail(ErrorCode::InvalidArgValue, "order must list each stage at most once, but '",
           nameOf(stage), "' is repeated");
    }
    order.append(stage);
  }
  return order;
}

void requireListed(const Request& request) {
  for (uint8_t number = 0; request.order.length() < kStages && number < kStages; ++number) {
    const Stage stage{number};
    if (request.uses(stage) && !request.order.has(stage)) failUnlisted(stage, "on");
  }
}

void requireListed(const FilterOrder& order, Option resident) {
  const std::optional<Stage> stage = kOptionInfos.at(static_cast<size_t>(resident)).stage;
  if (stage && !order.has(*stage)) failUnlisted(*stage, "a DeviceArray, and so may be on");
}

std::optional<uint32_t> checkedWindow(std::string_view name, double window) {
  // Room for a longer one would mostly stay empty.
  constexpr double kLongestWindow = 1 << 22;
  if (!std::isfinite(window) || window != std::floor(window) || window < -1) {
    fail(ErrorCode::OutOfRange, name, " must be an integer from -1 up, but got ",
         numberText(window));
  }
  if (window < 0 || window > kLongestWindow) return std::nullopt;
  return static_cast<uint32_t>(window);
}

void failDraw(int32_t value, uint32_t kind, size_t slots) {
  if (kind == kBadSlot) {
    fail(ErrorCode::OutOfRange, "slots must be from -1 to ", slots - 1, ", but one was ", value);
  }
  if (kind == kRepeatedSlot) {
    fail(ErrorCode::OutOfRange, "slots must name each slot at most once, but ", value,
         " is repeated");
  }
  if (kind == kBadDraft || kind == kBadToken) {
    fail(ErrorCode::OutOfRange, kind == kBadDraft ? "drafts" : "tokens",
         " must be in the vocabulary, or -1, but one was ", value);
  }
  failOption(static_cast<Option>(kind - kBadOption), std::bit_cast<float>(value));
}

}  // namespace hipsort
