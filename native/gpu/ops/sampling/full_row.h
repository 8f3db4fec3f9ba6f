// The rows that no shortlist could settle. They are few or many, which only the device knows, so
// the full-row kernels have a fixed grid and share those rows' pieces evenly among all its blocks.
#pragma once

#include "gpu/block/last_block.h"
#include "gpu/ops/sampling/histogram.h"
#include "gpu/vendor/limits.h"

namespace hipsort::gpu {

inline constexpr unsigned kFullRowBlocksPerUnit = 4;
inline constexpr unsigned kFullRowOccupancy =
    vendor::blocksIfSharedMemoryAllows(kFullRowBlocksPerUnit);

// A row's state, which those kernels pass on to each other.
struct FullRow {
  uint32_t number;  // In the batch.
  Filters filters;
  uint64_t random;
  TokenKey lastOfTopK;
  uint64_t massOfTopK;
  // For each Measure: how many tokens of its CutBin are listed, and how many pieces are done.
  uint32_t listed[2];
  uint32_t piecesDone[2];
  Range<uint32_t> binLogits[2];  // By keyOf. Only of a bin that is too crowded to list.
};

// The pieces of one row that one block takes.
struct PieceRange {
  uint32_t first;
  uint32_t end;
};

struct FullRowBatch {
  static constexpr uint32_t kShortestPartialList = 8192;  // A shorter one holds the whole row.

  // A bin of normally distributed logits has under 1% of the row.
  static uint32_t listSizeFor(uint32_t width) {
    return std::min(width, std::max(kShortestPartialList, width / 64));
  }

  size_t firstRow;  // In the whole operation.
  size_t rowCount;
  uint32_t pieces;      // A row: at most one for each thread of a block.
  uint32_t pieceTiles;  // A power of two.
  uint32_t listSize;
  uint32_t* count;  // Of `rows`.
  FullRow* rows;
  uint64_t* histograms;         // [number][Measure][kBins]
  TokenKey* lists;              // [number][listSize]
  uint64_t* pieceWeights;       // [number][pieces]
  uint32_t* pieceTies;          // [number][pieces]: the tokens of a crowded bin.
  Distribution* distributions;  // For each row of the operation, or null without logprobs.

  HIPSORT_DEVICE uint64_t* histogram(size_t number, Measure measure) const {
    return histograms + (2 * number + static_cast<unsigned>(measure)) * kBins;
  }

  // The whole block calls it.
  HIPSORT_DEVICE void add(uint32_t number, const Filters& filters, uint64_t random) const {
    const uint32_t place = threadIdx.x == 0 ? atomicAdd(count, 1U) : 0;
    if (filters.cuts(Measure::Count) || filters.cuts(Measure::Mass)) {
      auto* const pairs = reinterpret_cast<uint4*>(histogram(number, Measure::Count));
#pragma unroll 1
      for (uint32_t pair = threadIdx.x; pair < kBins; pair += blockDim.x) pairs[pair] = {};
    }
    if (threadIdx.x != 0) return;
    rows[place] = {number, filters, random, kLastTokenKey, 0, {}, {}, {{~0U, 0}, {~0U, 0}}};
  }

  // With many rows, fewer and longer pieces have less to add up between threads.
  HIPSORT_DEVICE FullRowBatch withJoinedPieces() const {
    FullRowBatch batch = *this;
    if (*count * pieces >= 16 * gridDim.x) {
      batch.pieces = ceilDiv(pieces, 4U);
      batch.pieceTiles *= 4;
    }
    return batch;
  }

  // Calls visit(FullRow&, PieceRange) in the whole block, for each row that it has a part of.
  template <class Visit>
  HIPSORT_DEVICE void forEachShare(const Visit& visit) const {
    const uint32_t all = *count * pieces;
    if (blockIdx.x >= all) return;
    const uint32_t each = all <= gridDim.x ? 1 : ceilDiv<uint32_t>(all, gridDim.x);
    const auto end = lesser<uint32_t>((blockIdx.x + 1) * each, all);
#pragma unroll 1
    for (uint32_t piece = blockIdx.x * each; piece < end;) {
      const uint32_t start = piece / pieces * pieces;
      const uint32_t stop = lesser(start + pieces, end);
      visit(rows[piece / pieces], PieceRange{piece - start, stop - start});
      __syncthreads();
      piece = stop;
    }
  }

  // Whether this block's pieces were the row's last. It then sees what the others wrote.
  HIPSORT_DEVICE bool finishes(FullRow& row, Measure measure, PieceRange range) const {
    return finishesLast(row.piecesDone + static_cast<unsigned>(measure), range.end - range.first,
                        pieces);
  }
};

// A FullRow's processed logits. The whole block constructs it, and then meets a barrier.
class FullRowReader {
 public:
  // `mayProcess` is SamplingPlan::processes, as a constant of the kernel. With few rows, fetching
  // code takes most of the time, and most of the code is the processor's.
  HIPSORT_DEVICE FullRowReader(const CheckedSample& op, const FullRowBatch& batch,
                               const FullRow& own, bool mayProcess, SharedProcessor& shared)
      : row(batch.firstRow + own.number),
        reader_(op.logits, row),
        processor_(mayProcess ? shared.store(RowJob(op, row).processor) : shared.stored()),
        mayProcess_(mayProcess),
        pieceTiles_(batch.pieceTiles) {}

  template <class Visit>
  HIPSORT_DEVICE void forEachTile(PieceRange range, const Visit& visit) const {
    reader_.forEachTile(range.first * pieceTiles_, range.end * pieceTiles_, processor_, processes(),
                        visit);
  }

  // Gives the tile's first token.
  HIPSORT_DEVICE uint32_t readTile(uint32_t tile, float (&logits)[kTileLogits]) const {
    reader_.readTile(tile, processor_, processes(), logits);
    return reader_.tokenAt(tile * kTileLogits);
  }

  HIPSORT_DEVICE uint32_t pieceOf(uint32_t token) const {
    return reader_.positionOf(token) / kTileLogits >> lowestBit(pieceTiles_);
  }

  size_t row;  // In the whole operation.

 private:
  HIPSORT_DEVICE bool processes() const { return mayProcess_ && processor_.changesAny(); }

  RowReader reader_;
  const LogitsProcessor& processor_;
  bool mayProcess_;
  uint32_t pieceTiles_;
};

// The steps that follow the histograms: top-k's cut, or top-p's and the draw.
void cutFullRows(Queue& queue, const Grid& grid, const CheckedSample& op, const FullRowBatch& batch,
                 Measure measure);

}  // namespace hipsort::gpu
