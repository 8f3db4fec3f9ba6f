// The planner's numbers. They change speed only, never a result. All were measured on NVIDIA
// Hopper.
#pragma once

#include <cstddef>

namespace hipsort::gpu {

struct Tuning {
  // Selection.
  size_t mostRankedInBlock = 256;  // Above this k, a sort orders the winners.
  size_t mostKeysALevel = 32768;   // What one block should have to read of a level.
  size_t mostKeysAtTop = 16384;    // Above this, the tree gets another level.
  size_t frugalUpToK = 1024;       // Up to this k, a tree takes under 5% of its input.
  size_t selectThreadsPerUnit = 1024;

  // Sorting.
  size_t blockSortThreads = 128;   // Narrow rows share a block of about this size.
  size_t busyItemsPerUnit = 4096;  // With less work than this, a sort aims for latency.
  size_t idleBucketItems = 1200;
  size_t busyBucketItems = 1200;
  size_t samplesPerBucket = 24;
  size_t bucketHeadroomPercent = 190;
};

extern Tuning kTuning;

}  // namespace hipsort::gpu
