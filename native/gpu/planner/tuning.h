// The planner's numbers. They change speed only, never a result. costs.h has those that `hipsort
// tune` fits.
#pragma once

#include <cstddef>

namespace hipsort::gpu::tuning {

// Selection.
inline constexpr size_t kMostCounted = 96;  // Above this k, candidates are merged, not counted.
inline constexpr size_t kMostKeysPerLevel =
    32768;                                       // What one block should have to read of a level.
inline constexpr size_t kMostKeysAtTop = 16384;  // Above this, the tree gets another level.
// Up to this k, groups are so large that the tree takes under 5% of its input's memory.
inline constexpr size_t kSmallTreeUpToK = 1024;
// With more bytes of a row than this for each of the k, only the time of the first read matters.
inline constexpr size_t kHugeRowBytesPerKept = 256 << 10;
inline constexpr size_t kSelectThreadsPerUnit = 1024;

// Sample select.
inline constexpr size_t kKeysPerSample = 32;
inline constexpr size_t kLeastSamples = 768;
inline constexpr float kDeviations = 3.1F;           // A guess then fails in under 1 row of 1,000,
inline constexpr float kCarefulDeviations = 4;       // and here in under 1 of 20,000.
inline constexpr size_t kSpareCandidates = 8192;     // The list's least capacity.
inline constexpr size_t kMostBitmapInShared = 2064;  // Bytes.
inline constexpr size_t kKeysForLargestBlock = 65536;  // Per row.
inline constexpr size_t kKeysForTwoParts = 16384;      // Per compute unit.

// Sorting.
inline constexpr size_t kBlockSortThreads = 128;  // Narrow rows share a block of about this size.
inline constexpr size_t kDistributedFromWidth = 67;  // Narrower rows are merged as fast.
inline constexpr size_t kBusyItemsPerUnit = 4096;    // With less work, a sort aims for latency.
// From this length for each compute unit on, the argsort of one row first looks at its range.
inline constexpr size_t kRangeCheckItemsPerUnit = 20000;
inline constexpr size_t kBucketItems = 1300;
inline constexpr unsigned kSamplesPerSegment = 16;  // In the first of two levels.
// In a longer row, one level would have so many buckets that it writes too short runs.
inline constexpr size_t kWidestInOneLevel = 1 << 19;
// Up to here, one level's buckets fit the largest blocks; with 64-bit keys, up to half of it. A
// sort without indices goes that far, since a second level would take too much scratch.
inline constexpr size_t kLongRowWidth = 1'572'864;
inline constexpr unsigned kSamplesPerBucket = 32;
inline constexpr double kBucketDeviations = 4.8;  // A block fits a bucket this far above the mean.
inline constexpr double kBusyBucketDeviations = 3.4;
// From this many elements on, the planner prefers the sort with less scratch to the faster one.
inline constexpr size_t kSaveScratchFromItems = 1 << 22;

// Costs.
inline constexpr double kWidestKeyFactor = 2.04;  // For work on 64-bit keys in registers.

}  // namespace hipsort::gpu::tuning
