#include "common/error_word.h"

#include <bit>

#include "common/error.h"
#include "ops/sampling/request.h"

namespace hipsort {

void throwErrorWord(ErrorWord error, size_t extent) {
  const auto value = static_cast<int32_t>(error);
  const auto last = static_cast<int64_t>(extent) - 1;
  constexpr ErrorCode kCode = ErrorCode::OutOfRange;
  switch (static_cast<BadValue>(error >> 32)) {
    case BadValue::GatherIndex:
      fail(kCode, "gather's indices must be from -1 to ", last, ", but one was ", value);
    case BadValue::Offset:
      fail(kCode, "offsets must ascend from 0 to at most ", extent, ", but one was ", value);
    case BadValue::Length:
      fail(kCode, "lengths must be from 0 to ", extent, " (the width), but one was ", value);
    case BadValue::Slot:
      fail(kCode, "slots must be from -1 to ", last, ", but one was ", value);
    case BadValue::RepeatedSlot:
      fail(kCode, "slots must name each slot at most once, but ", value, " is repeated");
    default:
      failOption(static_cast<Option>((error >> 32) - static_cast<uint8_t>(BadValue::Temperature)),
                 std::bit_cast<float>(value));
  }
}

}  // namespace hipsort
