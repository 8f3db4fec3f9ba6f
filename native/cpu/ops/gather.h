// Gathers from one row.
#pragma once

#include <span>

#include "common/error_word.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

// Returns the error word of the last index that is outside the row and isn't -1, or zero.
template <class Value>
[[gnu::always_inline]] inline ErrorWord gatherRow(std::span<const Value> row,
                                                  std::span<const int32_t> indices, Value* values) {
  ErrorWord error = 0;
  const auto gather = [&](size_t i) __attribute__((always_inline)) {
    // Read once, or another thread could change the index between its check and its use.
    const int32_t index = __atomic_load_n(&indices[i], __ATOMIC_RELAXED);
    if (static_cast<uint32_t>(index) < row.size()) [[likely]] {
      values[i] = row[index];
    } else {
      values[i] = 0;
      if (index != -1) error = errorWordOf(index);
    }
  };
  // Left alone, the processor waits for only a few lines of a long row at a time.
  constexpr size_t kCachedBytes = size_t{512} << 10;
  constexpr size_t kAhead = 192;
  constexpr size_t kStep = 8;
  size_t i = 0;
  const auto gatherSteps = [&](size_t ahead) __attribute__((always_inline)) {
    for (; i + kStep + ahead <= indices.size(); i += kStep) {
      fetchForWriting(values + i);
#pragma GCC unroll 8
      for (size_t j = 0; j < kStep; ++j) {
        if (ahead > 0) __builtin_prefetch(row.data() + indices[i + j + ahead]);
        gather(i + j);
      }
    }
  };
  if (row.size_bytes() > kCachedBytes) gatherSteps(kAhead);
  gatherSteps(0);
  for (; i < indices.size(); ++i) gather(i);
  return error;
}

}  // namespace hipsort::cpu
