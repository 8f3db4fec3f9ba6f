// Arguments with one value a row, which are checked where they are read.
#pragma once

#include "common/dtype.h"
#include "common/error_word.h"
#include "sampling/request.h"

namespace hipsort {

// Numbers of 32 or 64 bits each.
struct Numbers {
  const void* data = nullptr;
  DType dtype = DType::Float32;

  // Modulo 2^64. Only for integers.
  HIPSORT_PORTABLE uint64_t integerAt(size_t i) const {
    if (dtype == DType::Int32) return static_cast<uint64_t>(int64_t{at<int32_t>(i)});
    return dtype == DType::Uint32 ? at<uint32_t>(i) : at<uint64_t>(i);
  }

  HIPSORT_PORTABLE double numberAt(size_t i) const {
    if (dtype == DType::Float32) return at<float>(i);
    if (dtype == DType::Float64) return at<double>(i);
    if (dtype == DType::Uint64) return static_cast<double>(integerAt(i));
    return static_cast<double>(static_cast<int64_t>(integerAt(i)));
  }

  // A number that is no int32 gives INT32_MAX, which is neither a token nor a slot.
  HIPSORT_PORTABLE int32_t indexAt(size_t i) const {
    if (dtype == DType::Int32) return at<int32_t>(i);
    const double number = numberAt(i);
    const bool fits = number >= INT32_MIN && number <= INT32_MAX;
    return fits && static_cast<int32_t>(number) == number ? static_cast<int32_t>(number)
                                                          : INT32_MAX;
  }

  // False if the row's value is out of range.
  HIPSORT_PORTABLE bool apply(Option option, size_t row, Request& request) const {
    if (data == nullptr) return true;
    if (option != Option::Seed) return request.set(option, numberAt(row));
    request.seed = integerAt(row);
    return true;
  }

 private:
  template <class T>
  HIPSORT_PORTABLE T at(size_t i) const {
    return static_cast<const T*>(data)[i];
  }
};

// Whether it is from 0 to below `count`, or -1 for none.
HIPSORT_PORTABLE inline bool isIndexOrNone(int32_t index, size_t count) {
  return index == -1 || static_cast<uint32_t>(index) < count;
}

// The options that are resident, and so unchecked.
struct RowOptions {
  Numbers ofOption[kOptions];

  bool has(Option option) const { return ofOption[static_cast<unsigned>(option)].data != nullptr; }

  bool any() const {
    for (const Numbers& values : ofOption) {
      if (values.data != nullptr) return true;
    }
    return false;
  }

  // A bad value sets `error`, and leaves the request inactive.
  HIPSORT_PORTABLE void applyTo(Request& request, size_t row, ErrorWord* error) const {
    applyFrom<0>(request, row, error);
  }

 private:
  // Unrolled, since a loop would move the options from a kernel's arguments to its stack.
  template <unsigned kNumber>
  HIPSORT_ALWAYS_INLINE void applyFrom(Request& request, size_t row, ErrorWord* error) const {
    if (!ofOption[kNumber].apply(Option{kNumber}, row, request)) {
      const auto value = static_cast<float>(ofOption[kNumber].numberAt(row));
      *error = errorWordOf(__builtin_bit_cast(int32_t, value), kBadOption + kNumber);
      request.active = false;
    }
    if constexpr (kNumber + 1 < kOptions) applyFrom<kNumber + 1>(request, row, error);
  }
};

// A sampler's slots and drafts where they are resident, and so unchecked. If one is bad, no row
// draws: a step that fails must leave every slot as it was.
struct UncheckedIndices {
  Numbers slots;
  Numbers drafts;
  size_t slotCount = 0;

  bool any() const { return slots.data != nullptr || drafts.data != nullptr; }

  // `claims` counts the rows that name each slot.
  HIPSORT_PORTABLE ErrorWord errorOfSlot(int32_t slot, const uint32_t* claims) const {
    if (!isIndexOrNone(slot, slotCount)) return errorWordOf(slot, kBadSlot);
    return slot >= 0 && claims[slot] > 1 ? errorWordOf(slot, kRepeatedSlot) : 0;
  }
};

}  // namespace hipsort
