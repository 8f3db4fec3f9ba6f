// The planner's numbers. They change speed only, never a result. The costs are fitted to an NVIDIA
// H100; `hipsort bench --sweep` shows how well they suit another GPU.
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

// Sorting.
inline constexpr size_t kBlockSortThreads = 128;   // Narrow rows share a block of about this size.
inline constexpr size_t kBusyItemsPerUnit = 4096;  // With less work, a sort aims for latency.
inline constexpr size_t kBucketItems = 1200;
inline constexpr size_t kSamplesPerBucket = 32;
inline constexpr double kBucketDeviations = 4.8;  // Of room in a block, above the mean bucket.
inline constexpr double kBusyBucketDeviations = 3.4;
inline constexpr size_t kFrugalFromItems = 1 << 22;  // From here, a sort's scratch beats its speed.

// In nanoseconds: a fixed time, plus the latency of one row's work, plus the time that all rows'
// work occupies the compute units. choose.cpp says what each algorithm counts as a unit of work.
struct Cost {
  double fixed;
  double latency;
  double occupancy;
};

inline constexpr Cost kLaneSelect{4200, 4.6, 0.032};
inline constexpr Cost kCutoffSelect{4600, 0.6, 0.33};
inline constexpr Cost kRadixSelect{5500, 0.19, 0.27};
inline constexpr Cost kReadAgain{0, 0.27, 0.32};
inline constexpr Cost kTreeLevel{3200, 0, 0.047};
inline constexpr Cost kCountFinish{0, 22, 4.3};
inline constexpr Cost kMergeFinish{3000, 3.4, 3.05};
inline constexpr Cost kHandOverToSort{0, 1.3, 3.6};
inline constexpr Cost kBlockSort{6700, 0.32, 0.188};
inline constexpr Cost kSplitters{0, 2.45, 0};
inline constexpr Cost kSampleSort{23300, 0.018, 2.27};
inline constexpr double kAroundRadixPasses = 20000;
inline constexpr Cost kRadixPass{12000, 0, 1.2};
inline constexpr Cost kSegmentedSort{30000, 0.57, 2.2};
inline constexpr double kWidestKeyFactor = 2.04;  // For work on 64-bit keys in registers.

}  // namespace hipsort::gpu::tuning
