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
inline constexpr unsigned kMostLaneSelectKept = 16;
inline constexpr unsigned kMostLaneSelectLanes = 32;
inline constexpr size_t kWidestLaneSelect = 1 << 15;  // A position must fit 16 bits.

constexpr unsigned laneSelectKept(size_t k) {
  return k == 1 ? 1 : k <= 4 ? 4 : k <= 8 ? 8 : kMostLaneSelectKept;
}

// Cutoff select.
inline constexpr unsigned kCutoffSelectThreads = 128;
inline constexpr unsigned kLeastCutoffSelectLanes = 4;
inline constexpr unsigned kMostCutoffSelectPerLane = 16;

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
inline constexpr size_t kSortTablesBytes = 5 << 10;  // Of shared memory, beside the items.

// On AMD, 11 items with 64-bit keys would take more than a thread's share of shared memory.
HIPSORT_PORTABLE constexpr unsigned manyPerThread(size_t keyBytes) {
  return itemBytes(keyBytes) * kManyPerThread <= vendor::kSharedBytesPerThread ? kManyPerThread : 7;
}

HIPSORT_PORTABLE constexpr unsigned mostSortThreads(size_t keyBytes, unsigned perThread) {
  const size_t fitting = (kSharedBytes - kSortTablesBytes) / (itemBytes(keyBytes) * perThread);
  return static_cast<unsigned>(fitting < 1024 ? fitting / 64 * 64 : 1024);
}

// Sample sort.
inline constexpr unsigned kTileItems = 3072;
inline constexpr unsigned kMostTiles = 512;
inline constexpr unsigned kMostBuckets = 512;

// A bucket of the widest row must nearly always fit a block, which holds fewer of the widest keys.
constexpr size_t widestSampleSort(size_t keyBytes) {
  return size_t{kTileItems} * (keyBytes == 8 ? kMostTiles / 2 : kMostTiles);
}

}  // namespace hipsort::gpu
