// The planner's numbers. They change speed only, never a result. costs.h has those that `hipsort
// tune` fits.
#pragma once

#include <cstddef>

namespace hipsort::gpu::tuning {

// Selection.
inline constexpr size_t kMostCounted = 96;  // Above this k, candidates are merged, not counted.
inline constexpr size_t kMostKeysALevel = 32768;  // What one block should have to read of a level.
inline constexpr size_t kMostKeysAtTop = 16384;   // Above this, the tree gets another level.
inline constexpr size_t kFrugalUpToK = 1024;  // Up to this k, a tree takes under 5% of its input.
inline constexpr size_t kHugeRowBytesPerKept = 256
                                               << 10;  // Past this, only the first read matters.
inline constexpr size_t kSelectThreadsPerUnit = 1024;

// Sample select.
inline constexpr size_t kKeysASample = 32;
inline constexpr size_t kLeastSamples = 768;
inline constexpr float kDeviations = 3.1F;          // A guess then fails in under 1 row of 1,000,
inline constexpr float kCarefulDeviations = 4;      // and here in under 1 of 20,000.
inline constexpr size_t kSpareCandidates = 8192;    // Room that is given even where less would do.
inline constexpr size_t kMostMarksInShared = 2064;  // Bytes.
inline constexpr size_t kKeysForLargestBlock = 65536;  // A row.
inline constexpr size_t kKeysForTwoParts = 16384;      // A compute unit.

// Sorting.
inline constexpr size_t kBlockSortThreads = 128;   // Narrow rows share a block of about this size.
inline constexpr size_t kBusyItemsPerUnit = 4096;  // With less work, a sort aims for latency.
inline constexpr size_t kBucketItems = 1200;
inline constexpr size_t kSamplesPerBucket = 32;
inline constexpr double kBucketDeviations = 4.8;  // Of room in a block, above the mean bucket.
inline constexpr double kBusyBucketDeviations = 3.4;
inline constexpr size_t kFrugalFromItems = 1 << 22;  // From here, a sort's scratch beats its speed.

// Costs.
inline constexpr double kWidestKeyFactor = 2.04;  // For work on 64-bit keys in registers.

}  // namespace hipsort::gpu::tuning
