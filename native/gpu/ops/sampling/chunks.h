// How the blocks of a sampling kernel share rows of logits.
#pragma once

#include <algorithm>

#include "gpu/block/block_scan.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/queue.h"
#include "ops/sampling/sample.h"

namespace hipsort::gpu {

inline constexpr unsigned kChunkThreads = 256;
inline constexpr unsigned kLogitsPerThread = 8;
inline constexpr unsigned kTileLogits = kChunkThreads * kLogitsPerThread;

struct Chunk {
  size_t row;
  uint32_t number;
  uint32_t first;
  uint32_t end;
};

// A block takes one chunk of whole tiles. One block can then take a row's results, one a thread.
struct Chunks {
  uint32_t width;
  uint32_t count;  // A row.
  uint32_t size;

  static Chunks of(uint32_t width, size_t target) {
    const uint32_t tiles = std::max(ceilDiv(width, kTileLogits), 1U);
    const uint32_t each =
        ceilDiv(tiles, static_cast<uint32_t>(std::min<size_t>(target, kChunkThreads)));
    return {width, ceilDiv(tiles, each), each * kTileLogits};
  }

  // As many as run at once. A few more would make the whole device wait for them.
  static Chunks filling(const Rows& rows, const Hardware& hardware) {
    constexpr size_t kBlocksPerUnit = 6;
    return of(static_cast<uint32_t>(rows.width),
              std::max<size_t>(kBlocksPerUnit * hardware.computeUnits / rows.count, 1));
  }

  Chunks joinedInto(uint32_t target) const {
    const uint32_t each = ceilDiv(count, target);
    return {width, ceilDiv(count, each), each * size};
  }

  Grid grid(size_t rows) const { return {rows * count, kChunkThreads}; }

  HIPSORT_DEVICE Chunk at(size_t row, uint32_t number) const {
    return {row, number, number * size, number * size + lesser(size, width - number * size)};
  }

  HIPSORT_DEVICE Chunk own(Launch launch) const {
    const size_t row = launch.block() / count;
    return at(row, static_cast<uint32_t>(launch.block() - row * count));
  }
};

// Reads the tokens first, first + step and so on. Those from the chunk's end on give NaN, which
// like any other NaN has no weight.
HIPSORT_DEVICE void readLogits(float (&values)[kLogitsPerThread], const Logits& logits,
                               const Chunk& chunk, uint32_t first, uint32_t step) {
  const size_t start = chunk.row * logits.rows.stride;
  if (logits.rows.dtype == DType::Float32) {
    const float* row = static_cast<const float*>(logits.rows.data) + start;
#pragma unroll
    for (unsigned i = 0; i < kLogitsPerThread; ++i) {
      values[i] = first + i * step < chunk.end ? (row + first)[i * step] : __builtin_nanf("");
    }
    return;
  }
  const uint16_t* row = static_cast<const uint16_t*>(logits.rows.data) + start;
  uint16_t bits[kLogitsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kLogitsPerThread; ++i) {
    bits[i] = first + i * step < chunk.end ? (row + first)[i * step] : 0x7FFF;
  }
#pragma unroll
  for (unsigned i = 0; i < kLogitsPerThread; ++i) values[i] = logits.format(bits[i]);
}

// Calls visit(logit, token) in one thread of the block, for whole tiles that cover the chunk.
template <class Visit>
HIPSORT_DEVICE void sweep(const Logits& logits, const Chunk& chunk, const Visit& visit) {
#pragma unroll 1
  for (uint32_t first = chunk.first + threadIdx.x; first < chunk.end; first += kTileLogits) {
    float values[kLogitsPerThread];
    readLogits(values, logits, chunk, first, kChunkThreads);
#pragma unroll
    for (unsigned i = 0; i < kLogitsPerThread; ++i) visit(values[i], first + i * kChunkThreads);
  }
}

}  // namespace hipsort::gpu
