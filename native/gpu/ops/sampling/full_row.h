// What the kernels of a full-row draw hand on to each other, in scratch.
#pragma once

#include "gpu/ops/sampling/histogram.h"

namespace hipsort::gpu {

struct FullRow {
  bool drawn;  // False where the row draws from a shortlist, or has nothing to draw. The rest is
               // then unset.
  Filters filters;
  uint64_t random;
  TokenKey lastOfTopK;
  uint64_t massOfTopK;
  // For each Measure: the bin that its cut falls in, and how many tokens that has.
  Crossing bins[2];
  uint32_t binSizes[2];
};

// One batch of rows, numbered from zero.
struct FullRowBatch {
  // A bin with more tokens is read from the row again.
  static constexpr uint32_t kLongestList = 8192;

  Logits logits;
  size_t firstRow;  // In the whole operation.
  Chunks chunks;
  Chunks pieces;  // Whole ones make up a chunk. They are smaller, since one block searches one.
  FullRow* rows;
  uint64_t* histograms;  // [row][Measure][kBins]
  TokenKey* lists;       // [row][listSize]
  uint32_t listSize;
  uint64_t* results;  // [row][kChunkThreads]: each chunk's peak, and later each piece's weight.

  HIPSORT_DEVICE uint64_t* histogram(size_t row, Measure measure) const {
    return histograms + (2 * row + static_cast<unsigned>(measure)) * kBins;
  }

  HIPSORT_DEVICE uint64_t& resultOf(size_t row, uint32_t number) const {
    return results[row * kChunkThreads + number];
  }
};

// The two steps that follow the histograms.
void cutAtTopK(Queue& queue, const FullRowBatch& batch);
void cutAtTopPAndDraw(Queue& queue, const Sample& op, const FullRowBatch& batch);

}  // namespace hipsort::gpu
