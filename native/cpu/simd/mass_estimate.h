// Sums softmax weights approximately, in under half the steps that exact ones take.
#pragma once

#include "cpu/simd/arithmetic_intrinsics.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/sampling.h"

namespace hipsort::cpu::HIPSORT_ISA {

// Adds 2^power to `sums`, within 3.1e-6. A power of zero adds exactly 1.
HIPSORT_INLINE Floats addExp2(Floats sums, Floats power) {
  // Rounding leaves the whole part in the low bits, biased as a float's exponent is.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Floats shifted = power + kRounder;
  const Floats rest = power - (shifted - kRounder);
  Floats series = splat<Floats>(0x1.3a02ccp-7F);
  for (const float term : {0x1.c9fc46p-5F, 0x1.ec0378p-3F, 0x1.62e12cp-1F, 1.0F}) {
    series = fused(series, rest, splat<Floats>(term));
  }
  return fused(series, as<float>(as<uint32_t>(shifted) << 23), sums);
}

// Estimates the weight of a whole tile, whose elements `widened` reads as floats.
template <class Element, class Widen>
HIPSORT_INLINE uint64_t estimateTile(const Softmax& softmax, const Element* tile,
                                     const Widen& widened) {
  constexpr size_t kSums = 4;
  // Far below any weight, so that masked tokens add nothing, and far above the denormals.
  const auto floor = splat<Floats>(-100);
  Floats sums[kSums] = {};
  for (size_t i = 0; i < kWeightTile; i += kSums * kLanes<float>) {
    unroll<kSums>([&](size_t part) HIPSORT_INLINE_LAMBDA {
      const Floats power =
          (widened(tile + i + part * kLanes<float>) - softmax.peak) * softmax.scale;
      sums[part] = addExp2(sums[part], max(power, floor));
    });
  }
  const float sum = foldLanes((sums[0] + sums[1]) + (sums[2] + sums[3]),
                              [](Floats a, Floats b) { return a + b; });
  // The sum is out of range only if another thread changed the logits.
  const bool inRange = sum >= 0 && sum <= kWeightTile;
  return inRange ? static_cast<int64_t>(sum * static_cast<float>(softmax.peakWeight())) : 0;
}

inline uint64_t estimateTiles(const Rows& row, const Softmax& softmax, uint64_t most,
                              uint64_t* sums) {
  if (softmax.peak == -kNeverDrawn) return weighTiles(row, softmax, most, sums);
  const Softmax own = softmax;
  const auto* floats = static_cast<const float*>(row.data);
  const auto* halves = static_cast<const uint16_t*>(row.data);
  uint64_t total = 0;
  size_t first = 0;
  for (; first + kWeightTile <= row.width; first += kWeightTile) {
    if (row.dtype == DType::Float32) {
      *sums = estimateTile(own, floats + first, load<Floats>);
    } else if (row.dtype == DType::Float16) {
      *sums = estimateTile(own, halves + first, widenFloat16);
    } else {
      *sums = estimateTile(own, halves + first, widenBFloat16);
    }
    total += *sums++;
    if (total > most) return total;
  }
  const void* tail =
      row.dtype == DType::Float32 ? static_cast<const void*>(floats + first) : halves + first;
  const size_t left = row.width - first;
  return total + weighTiles({tail, row.dtype, 1, left, left}, own, most, sums);
}

}  // namespace hipsort::cpu::HIPSORT_ISA
