#include "ops/sampling/request.h"

#include <array>

#include "common/error.h"
#include "ops/call_site.h"

namespace hipsort {

std::string_view nameOf(Option option) {
  constexpr std::array kNames{"temperature", "topK", "topP", "minP", "step", "seed"};
  return kNames.at(static_cast<size_t>(option));
}

void failOption(Option option, double value) {
  constexpr std::array kRanges{"a finite number from 0 up",
                               "an integer from 0 up",
                               "from 0 to 1",
                               "from 0 to 1",
                               "an integer from 0 to 4294967295",
                               "an integer"};
  fail(ErrorCode::OutOfRange, nameOf(option), " must be ", kRanges.at(static_cast<size_t>(option)),
       ", but got ", numberText(value));
}

}  // namespace hipsort
