// Gathers from one row.
#pragma once

#include <span>

#include "common/error_word.h"

namespace hipsort::cpu {

// Returns the error word of the last index that is outside the row and isn't -1, or zero.
template <class Value>
ErrorWord gatherRow(std::span<const Value> row, std::span<const int32_t> indices, Value* values) {
  ErrorWord error = 0;
#pragma GCC unroll 4
  for (const int32_t& entry : indices) {
    // Read once, or another thread could change the index between its check and its use.
    const int32_t index = __atomic_load_n(&entry, __ATOMIC_RELAXED);
    if (static_cast<uint32_t>(index) < row.size()) [[likely]] {
      *values++ = row[index];
    } else {
      *values++ = 0;
      if (index != -1) error = errorWordOf(index);
    }
  }
  return error;
}

}  // namespace hipsort::cpu
