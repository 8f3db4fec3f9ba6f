// The planner's numbers. They change speed only, never a result. costs.h and crossovers.h have
// those that `hipsort tune` fits.
#pragma once

#include <cstddef>

namespace hipsort::gpu::tuning {

// Selection.
inline constexpr size_t kMostCounted = 96;  // Above this k, candidates are merged, not counted.
// What one block should have to read of a level.
inline constexpr size_t kMostKeysPerLevel = 32768;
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

// Rank sort.
inline constexpr size_t kWidestRankedAlone = 128;  // By one block, with one lane for each item.
inline constexpr size_t kRankSortThreads = 256;
// Lanes share an item until there are this many of them, or each has this little to do.
inline constexpr size_t kRankThreadsPerUnit = 1024;
inline constexpr size_t kComparisonsPerLane = 8;

// Sample sort. Each room is how many times the mean size must fit.
inline constexpr size_t kBucketItems = 1100;
inline constexpr double kBucketRoom = 2.3;
inline constexpr size_t kJoinedBucketItems = 700;
inline constexpr double kJoinedRoom = 4;
inline constexpr double kOverflowExponent = 9.5;    // Under e^-9.5 of buckets overflow their block.
inline constexpr unsigned kSamplesPerSegment = 16;  // In the first of two levels.
inline constexpr double kSegmentRoom = 1.4;
// Of a row, for a thread that lists its fragments.
inline constexpr size_t kItemsPerLister = 20000;
inline constexpr size_t kLeastFilteredItems = 600;  // For a bucket that a block filters out.
inline constexpr size_t kMostFilteredBuckets = 56;
// Such a block's other steps take as long as reading these.
inline constexpr size_t kFilterOverheadItems = 39'000;
inline constexpr size_t kTileThreads = 128;  // While there is little work.
inline constexpr size_t kBusyTileThreads = 256;
inline constexpr size_t kLargestTilesFrom = 100'000;  // Many buckets would make short fragments.
inline constexpr size_t kLongRowWidth = 1'572'864;    // On AMD, longer rows start out with hipCUB.

// Sorts of segments. Each block loops over its share of the work.
inline constexpr size_t kShortSortThreadsPerUnit = 2048;
inline constexpr size_t kSegmentsPerBlock = 5;
inline constexpr size_t kMergeThreadsPerUnit = 3072;

// Costs.
inline constexpr double kWidestKeyFactor = 2.04;       // For work on 64-bit keys in registers.
inline constexpr double kWidestItemFactor = 1.35;      // For moving them with their indices.
inline constexpr double kWidestBlockSortFactor = 1.6;  // For sorting them in a block.
inline constexpr double kKeysOnlyFactor = 0.7;         // For a radix pass that moves no indices.

}  // namespace hipsort::gpu::tuning
