#include "common/error_word.h"

#include <bit>

#include "common/error.h"
#include "ops/sampling/request.h"

namespace hipsort {

void failFault(FaultWord fault, size_t extent) {
  const auto value = static_cast<int32_t>(fault);
  const auto last = static_cast<int64_t>(extent) - 1;
  constexpr ErrorCode kCode = ErrorCode::OutOfRange;
  switch (static_cast<Fault>(fault >> 32)) {
    case Fault::GatherIndex:
      fail(kCode, "gather's indices must be from -1 to ", last, ", but one was ", value);
    case Fault::Offset:
      fail(kCode, "offsets must ascend from 0 to at most ", extent, ", but one was ", value);
    case Fault::Length:
      fail(kCode, "lengths must be from 0 to ", extent, " (the width), but one was ", value);
    case Fault::Slot:
      fail(kCode, "slots must be from -1 to ", last, ", but one was ", value);
    case Fault::RepeatedSlot:
      fail(kCode, "slots must name each slot at most once, but ", value, " is repeated");
    default:
      failOption(static_cast<Option>((fault >> 32) - static_cast<uint8_t>(Fault::Temperature)),
                 std::bit_cast<float>(value));
  }
}

}  // namespace hipsort
