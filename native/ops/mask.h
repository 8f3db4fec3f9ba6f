// The elements that count, as bits, lowest first. Each row starts a new word.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/portable.h"

namespace hipsort {

struct Mask {
  const uint32_t* words = nullptr;  // Null allows all.
  size_t stride = 0;                // In words. Zero where one row's mask serves every row.

  HIPSORT_PORTABLE bool allows(size_t row, uint32_t column) const {
    return words == nullptr || (words[row * stride + column / 32] >> column % 32 & 1) != 0;
  }
};

}  // namespace hipsort
