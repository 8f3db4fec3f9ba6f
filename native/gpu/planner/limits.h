// Sizes that the kernels are compiled for, and that the planner must respect.
#pragma once

#include <cstddef>

#include "common/portable.h"

namespace hipsort::gpu {

inline constexpr size_t kSharedBytes = 64 << 10;  // A block's, on every AMD target.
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

// Cut-off select.
inline constexpr unsigned kCutoffSelectThreads = 128;
inline constexpr unsigned kLeastCutoffSelectLanes = 4;
inline constexpr unsigned kMostCutoffSelectPerLane = 16;

// Tree select.
inline constexpr unsigned kThreadTileKeys = 16;
inline constexpr unsigned kGroupBytesPerLane = 64;
inline constexpr unsigned kMostGroupBytes = 32 * kGroupBytesPerLane;
inline constexpr unsigned kMostTreeLevels = 4;
inline constexpr size_t kRadixSelectSharedBytes = 10 << 10;

HIPSORT_PORTABLE constexpr unsigned mostSelectThreads(size_t keyBytes) {
  return keyBytes == 8 ? 512 : 1024;
}

// A block without levels needs fewer registers, so that two of this size can share a compute unit.
HIPSORT_PORTABLE constexpr unsigned mostCompactThreads(size_t keyBytes) {
  return keyBytes == 8 ? 256 : 576;
}

// Sorts within a block. Few items a thread finish sooner; many do less work.
inline constexpr unsigned kFewPerThread = 5;
inline constexpr unsigned kManyPerThread = 11;
inline constexpr size_t kSortTablesBytes = 5 << 10;  // Of shared memory, beside the items.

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
