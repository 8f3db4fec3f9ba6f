// What the one read of the logits keeps of each row: the best logit of each group of neighbours,
// and an approximate sum of softmax weights.
#pragma once

#include "gpu/ops/sampling/row_reader.h"
#include "gpu/planner/plan.h"

namespace hipsort::gpu {

inline constexpr unsigned kGroupTiles = 8;

// The sum of a subgroup's weights, in which its own best logit weighs 1.
struct alignas(8) PartialMass {
  float peak;
  float sum;

  HIPSORT_DEVICE uint64_t under(const Softmax& softmax) const {
    const float share = sum * vendor::approximateExp2(softmax.exponent(peak));
    return static_cast<uint64_t>(share * static_cast<float>(softmax.peakWeight()));
  }
};

// Of any sum of PartialMasses, against that of the exact weights. An exponent is at most 41 below
// the peak's, so rounding it, here and there, costs 41 x 2^-22 x ln 2 = 6.8e-6, relatively. The 37
// additions cost 2.3e-6, and the two exp2 and the series 1e-6. That is under 2^-16. Rounding down
// to integers also drops under 1 for each token and each part.
HIPSORT_DEVICE uint64_t errorOfMass(uint64_t mass, const Softmax& softmax, uint32_t width) {
  // At such a temperature, a difference that overflows for the exact weight may still count here.
  if (softmax.scale < 0x1p-100F) return uint64_t{1} << 62;
  return (mass >> 16) + 2 * uint64_t{width};
}

struct Summary {
  uint32_t* groupKeys = nullptr;  // [row][groups], by keyOf.
  PartialMass* masses = nullptr;  // [row][parts]. Only for rows that need their mass.
  uint32_t groups = 0;
  uint32_t parts = 0;
  uint32_t partTiles = 0;

  HIPSORT_DEVICE PartialMass partOf(size_t row, uint32_t part) const {
    return part < parts ? masses[row * parts + part] : PartialMass{kNeverDrawn, 0};
  }

  // The whole block calls it. `own` is part threadIdx.x, which can be fetched before the peak is
  // known.
  HIPSORT_DEVICE uint64_t massOf(size_t row, PartialMass own, const Softmax& softmax,
                                 BlockScan& blockScan) const {
    uint64_t mass = 0;
#pragma unroll 1
    for (uint32_t part = threadIdx.x; part < parts; own = partOf(row, part += blockDim.x)) {
      mass += own.under(softmax);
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
  void enqueue(Queue& queue, const CheckedSample& op, const Hardware& hardware, uint32_t* counters,
               size_t count) const;
};

}  // namespace hipsort::gpu
