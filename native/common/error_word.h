// How a kernel reports a value that was out of range, where the host could not check it first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/portable.h"

namespace hipsort {

enum class BadValue : uint8_t {
  GatherIndex = 1,
  Offset,
  Length,
  Slot,
  RepeatedSlot,
  // These report a float's bits, and are in the order of Option.
  Temperature,
  TopK,
  TopP,
  MinP,
  Step,
};

// It starts as zero. Where several threads write it, any one of their faults is reported.
using ErrorWord = uint64_t;

HIPSORT_PORTABLE constexpr ErrorWord errorWordOf(int32_t value, BadValue kind = BadValue::GatherIndex) {
  return ErrorWord{static_cast<uint8_t>(kind)} << 32 | static_cast<uint32_t>(value);
}

// `extent` is what the value had to fit: a width, an array's length or a number of slots.
[[noreturn]] void throwErrorWord(ErrorWord error, size_t extent);

}  // namespace hipsort
