// Draws with temperature alone from a Summary. The approximate masses say which part of the row the
// draw hits, and only that part gets exact weights. The token is certain unless the draw lands
// within the masses' error of its edge, which is rare on a peaked row.
#pragma once

#include "gpu/ops/sampling/histogram.h"
#include "gpu/ops/sampling/summary.h"

namespace hipsort::gpu {

// `share` is a fraction of 2^64.
HIPSORT_DEVICE uint64_t shareOf(uint64_t mass, uint64_t share) { return massToDraw(share, mass); }

// If it is certain, calls onDraw(token, mass) in one thread, and gives true. The whole block calls
// it.
template <class OnDraw>
HIPSORT_DEVICE bool drawFromPartialMasses(const Logits& logits, size_t row,
                                          const LogitsProcessor& processor, const Summary& summary,
                                          const Softmax& softmax, uint64_t random,
                                          BlockScan& blockScan, const OnDraw& onDraw) {
  __shared__ Crossing found;
  const auto each = ceilDiv<uint32_t>(summary.parts, blockDim.x);
  const CumulativeSearch<1> parts(blockScan, [&](unsigned /*i*/) {
    uint64_t mass = 0;
#pragma unroll 1
    for (uint32_t part = threadIdx.x * each; part < lesser((threadIdx.x + 1) * each, summary.parts);
         ++part) {
      mass += summary.partOf(row, part).under(softmax);
    }
    return mass;
  });
  // In a flatter row, nearly every token is lighter than the error.
  if (parts.total() >> 12 > softmax.peakWeight() || parts.total() == 0) return false;
  const uint64_t target = massToDraw(random, parts.total());
  const Crossing part = parts.crossingOf(target, found);
  // The mass before the part moves both the target and the part's start, so they partly cancel.
  const uint64_t before = target - part.left;
  const uint64_t error = errorOfMass(
      shareOf(parts.total() - before, random) + shareOf(before, ~random), softmax, logits.width());

  const RowReader reader(logits, row);
  const uint32_t tile = part.number * each * summary.partTiles + threadIdx.x;
  uint64_t weights[kTileLogits] = {};
  uint64_t sum = 0;
  if (threadIdx.x < each * summary.partTiles) {
    float own[kTileLogits];
    reader.readTile(tile, processor, processor.changesAny(), own);
#pragma unroll
    for (unsigned i = 0; i < kTileLogits; ++i) sum += weights[i] = softmax.weight(own[i]);
  }
  uint64_t start = blockScan.scan(sum).before;
  uint32_t certain = 0;
  if (start < part.left && part.left <= start + sum) {
#pragma unroll
    for (unsigned i = 0; i < kTileLogits; ++i) {
      if (start + error < part.left && part.left + error <= start + weights[i]) certain = i + 1;
      start += weights[i];
    }
  }
  if (blockScan.unite<uint32_t>({0, certain}).most == 0) return false;
  if (certain > 0) onDraw(reader.tokenAt(tile * kTileLogits + certain - 1), parts.total());
  return true;
}

}  // namespace hipsort::gpu
