// How a kernel reports a value that was out of range, where the host could not check it first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/portable.h"

namespace hipsort {

// It starts as zero. Where several threads write it, any one of their errors is reported.
using ErrorWord = uint64_t;

// `kind`, from 1 up, tells apart the errors of one operation.
HIPSORT_PORTABLE constexpr ErrorWord errorWordOf(int32_t value, uint32_t kind = 1) {
  return ErrorWord{kind} << 32 | static_cast<uint32_t>(value);
}

// Several threads may do this at once.
HIPSORT_PORTABLE inline void reportError(ErrorWord* word, ErrorWord error) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  *word = error;
#else
  __atomic_store_n(word, error, __ATOMIC_RELAXED);
#endif
}

// How an operation words the error in its word.
struct ErrorMessage {
  void (*raise)(int32_t value, uint32_t kind, size_t limit);
  size_t limit;  // What the value had to fit: a width, an array's length or a number of slots.

  void throwIfSet(ErrorWord word) const {
    if (word != 0) raise(static_cast<int32_t>(word), static_cast<uint32_t>(word >> 32), limit);
  }
};

}  // namespace hipsort
