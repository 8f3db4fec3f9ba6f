// Sizes that the kernels are compiled for, and that the planner must respect.
#pragma once

#include <cstddef>

#include "common/portable.h"
#include "gpu/vendor/limits.h"

namespace hipsort::gpu {

using vendor::kSharedBytes;

inline constexpr unsigned kVectorBytes = 16;

HIPSORT_PORTABLE constexpr size_t itemBytes(size_t keyBytes) { return keyBytes == 8 ? 12 : 8; }

// Lane select.
inline constexpr unsigned kLaneSelectThreads = 128;
inline constexpr unsigned kLaneSelectBatch = 8;  // Items that a lane sorts at a time.
inline constexpr unsigned kMostLaneSelectKept = 32;
inline constexpr unsigned kMostLaneSelectLanes = 32;
inline constexpr size_t kWidestLaneSelect = 1 << 15;  // A position must fit 16 bits.

constexpr unsigned laneSelectKept(size_t k) {
  return k == 1 ? 1 : k <= 4 ? 4 : k <= 8 ? 8 : k <= 16 ? 16 : kMostLaneSelectKept;
}

// A lane has too few registers for 32 items with 64-bit keys.
constexpr unsigned mostLaneSelectKept(size_t keyBytes) {
  return keyBytes == 8 ? 16 : kMostLaneSelectKept;
}

// Radix select and tree select.
inline constexpr unsigned kThreadTileKeys = 16;
inline constexpr unsigned kGroupBytesPerLane = 64;
inline constexpr unsigned kMostGroupBytes = 32 * kGroupBytesPerLane;
inline constexpr unsigned kMostTreeLevels = 4;
inline constexpr size_t kRadixSelectSharedBytes = 10 << 10;

HIPSORT_PORTABLE constexpr unsigned mostSelectThreads(size_t keyBytes) {
  return keyBytes == 8 ? 512 : 1024;
}

// Radix select needs fewer registers than a tree search, so two such blocks fit a compute unit.
HIPSORT_PORTABLE constexpr unsigned mostRadixSelectThreads(size_t keyBytes) {
  return keyBytes == 8 ? 256 : 576;
}

// Sorts within a block. Few items a thread finish sooner; many do less work.
inline constexpr unsigned kFewPerThread = 5;
inline constexpr unsigned kManyPerThread = 11;
inline constexpr unsigned kWidestRankSort = 1024;
inline constexpr size_t kBlockScanBytes = 1 << 10;

// On AMD, 11 items with 64-bit keys would take more than a thread's share of shared memory.
HIPSORT_PORTABLE constexpr unsigned manyPerThread(size_t keyBytes) {
  return itemBytes(keyBytes) * kManyPerThread <= vendor::kSharedBytesPerThread ? kManyPerThread : 7;
}

// The shared memory of a distribution sort: the items, and the start of as many bins.
HIPSORT_PORTABLE constexpr size_t distributionSortBytes(size_t keyBytes, size_t items) {
  return (itemBytes(keyBytes) + sizeof(uint16_t)) * items + kVectorBytes;
}

HIPSORT_PORTABLE constexpr unsigned mostSortThreads(size_t keyBytes, unsigned perThread) {
  const size_t fitting = (kSharedBytes - kBlockScanBytes - kVectorBytes) /
                         ((itemBytes(keyBytes) + sizeof(uint16_t)) * perThread);
  return static_cast<unsigned>(fitting < 1024 ? fitting / 64 * 64 : 1024);
}

// Sample sort.
inline constexpr unsigned kMostTileThreads = 512;
inline constexpr unsigned kMostBuckets = 256;  // Per segment. A byte holds a bucket's number.
inline constexpr unsigned kMostSampleThreads = 832;
inline constexpr unsigned kLanesPerSample = 4;  // Where buckets are filtered.
inline constexpr unsigned kJoinLanes = 4;
inline constexpr size_t kWidestSampleSort = 1 << 26;

HIPSORT_PORTABLE constexpr unsigned tilePerThread(size_t keyBytes) {
  return keyBytes == 8 ? 8 : 12;
}

}  // namespace hipsort::gpu
