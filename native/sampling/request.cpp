#include "sampling/request.h"

#include <array>
#include <bit>

#include "common/error.h"
#include "ops/call_site.h"

namespace hipsort {

std::string_view nameOf(Option option) {
  constexpr std::array kNames{"temperature", "topK", "topP", "minP", "step", "seed"};
  return kNames.at(static_cast<size_t>(option));
}

void failOption(Option option, double value) {
  constexpr std::array kRanges{
      "a finite number from 0 up", "an integer from -1 up",           "from 0 to 1",
      "a finite number from 0 up", "an integer from 0 to 4294967295", "an integer"};
  fail(ErrorCode::OutOfRange, nameOf(option), " must be ", kRanges.at(static_cast<size_t>(option)),
       ", but got ", numberText(value));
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
