#include "sampling/initial_dry.h"

#include <algorithm>
#include <cfloat>
#include <ranges>

#include "common/error.h"
#include "ops/call_site.h"
#include "sampling/dry_step.h"
#include "sampling/request.h"

namespace hipsort {
namespace {

constexpr size_t kLongestBreaker = 256;
// A recorded step can't allocate, so a window of all tokens has room for this many more.
constexpr size_t kRoomForOutput = 1 << 18;

// As much of a team as DryStep::findBreaker needs.
struct OneThread {
  static uint32_t rank() { return 0; }
  static uint32_t size() { return 1; }
  static uint64_t least(uint64_t value) { return value; }
};

float checkedFloatFrom(float least, std::string_view name, double value) {
  if (!(value >= least && value <= FLT_MAX)) {
    fail(ErrorCode::OutOfRange, name, " must be a finite float32 from ", numberText(least),
         " up, but got ", numberText(value));
  }
  return static_cast<float>(value);
}

// The greatest whose power is a finite float32.
uint32_t mostExponentOf(const Dry& dry) {
  uint32_t most = 0;
  for (uint32_t bit = 1U << 30; bit != 0; bit /= 2) {
    if (dry.baseTo(most | bit) <= FLT_MAX) most |= bit;
  }
  return most;
}

// For each distance, how many of the last tokens equal those that far back. This is the
// Z-algorithm, on the reversed text.
std::vector<uint32_t> matchedLengthsOf(std::span<const uint32_t> text) {
  const auto back = std::views::reverse(text).begin();
  const auto size = static_cast<uint32_t>(text.size());
  std::vector<uint32_t> matched(size);
  uint32_t farthest = 0;  // The distance whose match reaches furthest back.
  for (uint32_t distance = 1; distance < size; ++distance) {
    const uint32_t known = farthest + matched[farthest];
    uint32_t length =
        distance < known ? std::min(matched[distance - farthest], known - distance) : 0;
    while (distance + length < size && back[length] == back[distance + length]) ++length;
    matched[distance] = length;
    if (distance + length > known) farthest = distance;
  }
  return matched;
}

}  // namespace

InitialDry::InitialDry(const DryOptions& options, std::span<const uint32_t> entries, size_t vocab) {
  dry_.multiplier = checkedFloatFrom(0, "dry.multiplier", options.multiplier.value_or(0));
  dry_.base = checkedFloatFrom(1, "dry.base", options.base.value_or(1.75));
  dry_.allowedLength = static_cast<uint32_t>(checkedCount(
      "dry.allowedLength", options.allowedLength.value_or(2), INT32_MAX, "the greatest int32"));
  dry_.vocab = static_cast<uint32_t>(vocab);
  const std::optional<uint32_t> window = checkedWindow("dry.window", options.window.value_or(-1));
  readBreakers(options.breakers);
  if (dry_.multiplier == 0 || window == 0U) return;

  dry_.mostExponent = mostExponentOf(dry_);
  for (uint32_t i = 0; i < Dry::kTabledLosses; ++i) dry_.losses[i] = dry_.lossOf(i);
  dry_.window = window.value_or(static_cast<uint32_t>(entries.size() + kRoomForOutput));
  for (const uint32_t entry : entries.last(std::min<size_t>(entries.size(), dry_.window))) {
    const auto unique = kInPrompt | static_cast<uint32_t>(text_.size());
    text_.push_back(entry == kPlaceholder ? unique : entry & ~kInPrompt);
  }
  matched_ = matchedLengthsOf(text_);

  dry_.loneBreakers = loneBreakers_.empty() ? nullptr : loneBreakers_.data();
  dry_.breakers = breakers_.data();
  dry_.breakerTokens = breakerTokens_.data();
  dry_.breakerCount = static_cast<uint32_t>(breakers_.size());
  dry_.ring = text_.data();
  dry_.length = dry_.newTokens = static_cast<uint32_t>(text_.size());
  dry_.ringEnd = dry_.length % dry_.window;
  dry_.breaker = kNoBreaker;
  OneThread team;
  dry_.breaker = DryStep(team, dry_, nullptr, 0).findBreaker();
  dry_.newTokens = 0;
}

void InitialDry::readBreakers(std::span<const double> given) {
  while (!given.empty()) {
    const size_t most = std::min(kLongestBreaker, given.size() - 1);
    if (!(given[0] >= 1 && given[0] <= static_cast<double>(most))) {
      fail(ErrorCode::OutOfRange, "each of dry.breakers must have from 1 to ", kLongestBreaker,
           " tokens, but one has ", numberText(given[0]));
    }
    const auto length = static_cast<uint32_t>(given[0]);
    if (length > 1) breakers_.push_back({static_cast<uint32_t>(breakerTokens_.size()), length});
    for (const double number : given.subspan(1, length)) {
      const auto token = static_cast<uint32_t>(
          checkedCount("a token of dry.breakers", number, dry_.vocab - 1, "the last token"));
      if (length > 1) {
        breakerTokens_.push_back(token);
      } else {
        loneBreakers_.resize(ceilDiv(dry_.vocab, 32U));
        loneBreakers_[token / 32] |= 1U << token % 32;
      }
    }
    given = given.subspan(1 + length);
  }
}

size_t InitialDry::bytes() const {
  if (dry_.window == 0) return 0;
  const size_t words = DryPenalties::wordsFor(dry_.vocab) + loneBreakers_.size() +
                       breakerTokens_.size() + 2 * size_t{dry_.window} + 1;
  return sizeof(Dry) + breakers_.size() * sizeof(Breaker) + words * sizeof(uint32_t);
}

std::array<InitialDry::Part, 6> InitialDry::placeAt(std::byte* data) {
  size_t offset = sizeof(Dry) + DryPenalties::wordsFor(dry_.vocab) * sizeof(uint32_t);
  const auto place = [&]<class T>(T*& pointer, const auto& values, size_t leastRoom = 0) {
    const Part part{offset, std::as_bytes(std::span(values))};
    const size_t room = std::max(values.size(), leastRoom);
    pointer = room > 0 ? reinterpret_cast<T*>(data + offset) : nullptr;
    offset += room * sizeof(T);
    return part;
  };
  return {Part{0, std::as_bytes(std::span(&dry_, 1))},
          place(dry_.loneBreakers, loneBreakers_),
          place(dry_.breakers, breakers_),
          place(dry_.breakerTokens, breakerTokens_),
          place(dry_.matched, matched_, dry_.window + 1),  // The spare word is the ring's entry -1.
          place(dry_.ring, text_, dry_.window)};
}

}  // namespace hipsort
