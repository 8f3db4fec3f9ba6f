// Widens float16 and bfloat16 exactly, with one sequence of instructions for both.
#pragma once

#include <cstdint>

#include "common/dtype.h"
#include "common/portable.h"

namespace hipsort {

struct HalfFormat {
  uint32_t shift;     // Lines the fraction up with a float32's.
  uint32_t infinity;  // As shifted.
  float scale;        // Makes up for the exponent's smaller bias.

  static HIPSORT_ALWAYS_INLINE constexpr HalfFormat of(DType dtype) {
    if (dtype == DType::Float16) return {13, 0x7C00U << 13, 0x1p112F};
    return {16, 0x7F80U << 16, 1};
  }

  HIPSORT_ALWAYS_INLINE float operator()(uint16_t bits) const {
    const uint32_t magnitude = (bits & 0x7FFFU) << shift;
    const uint32_t rest = (magnitude >= infinity ? 0x7F800000U : 0) | (bits & 0x8000U) << 16;
    const uint32_t word = magnitude | rest;
    return __builtin_bit_cast(float, word) * scale;
  }
};

}  // namespace hipsort
