// What the one read of the logits keeps of each row: the best logit of each group of neighbours,
// and an approximate sum of softmax weights.
#pragma once

#include "gpu/ops/sampling/row_reader.h"

namespace hipsort::gpu {

inline constexpr unsigned kGroupTiles = 8;

// The sum of a subgroup's weights, in which its own best logit weighs 1.
struct alignas(8) PartialMass {
  float peak;
  float sum;
};

// Against the sum of the exact weights. With n tokens, a weight's exponent is on average at most
// log2 n <= 31 below the peak's, so rounding it, here and there, costs 31 x 2^-22 x ln 2 = 5.2e-6.
// The 37 additions cost 2.3e-6, and the two exp2 and the series 1e-6. That is under 2^-16. Both
// sums also drop under 1 for each token.
HIPSORT_DEVICE uint64_t errorOfMass(uint64_t mass, const Softmax& softmax, uint32_t width) {
  // At such a temperature, a difference that overflows for the exact weight may still count here.
  if (softmax.scale < 0x1p-100F) return mass;
  return (mass >> 16) + 2 * uint64_t{width};
}

struct Summary {
  uint32_t* groupKeys = nullptr;  // [row][groups], by keyOf.
  PartialMass* masses = nullptr;  // [row][parts]. Only for rows that need their mass.
  uint32_t groups = 0;
  uint32_t parts = 0;

  // The whole block calls it.
  HIPSORT_DEVICE uint64_t massOf(size_t row, const Softmax& softmax, BlockScan& blockScan) const {
    uint64_t mass = 0;
    for (uint32_t part = threadIdx.x; part < parts; part += blockDim.x) {
      const PartialMass own = masses[row * parts + part];
      const float share = own.sum * vendor::approximateExp2(softmax.exponent(own.peak));
      mass += static_cast<uint64_t>(share * static_cast<float>(softmax.peakWeight()));
    }
    return blockScan.sum(mass);
  }
};

struct Summaries {
  Summary processed;  // For the draw, where there is one.
  Summary raw;        // For the rows that want raw logprobs.

  // Its arrays are yet to be placed.
  static Summary shapeOf(const Rows& rows);
  // It also zeroes `counters`, for the kernels behind it.
  void enqueue(Queue& queue, const Sample& op, uint32_t* counters, size_t count) const;
};

}  // namespace hipsort::gpu
