// From a shape to an algorithm and its launch sizes. Pure functions, with their tuning in tuning.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gpu/planner/costs.h"
#include "gpu/planner/crossovers.h"
#include "gpu/planner/limits.h"

namespace hipsort::gpu {

struct Hardware {
  unsigned computeUnits;
  unsigned waveLanes;
  const Costs* costs;
  bool vendorSortsOnly;  // HIPSORT_ALGORITHM=hipcub: none of our selects or sorts is chosen.
  Crossovers crossovers;
  AskedSizes* askedSizes;

  double sizeAt(Crossover crossover) const { return crossovers[crossover.index()]; }

  // Whether a job of this size goes to the kernel that takes over at the crossover.
  bool reaches(Crossover crossover, size_t size, size_t per = 1) const {
    const double ratio = static_cast<double>(size) / static_cast<double>(per);
    (*askedSizes)[crossover.index()].store(ratio, std::memory_order_relaxed);
    return ratio >= sizeAt(crossover);
  }
  bool reachesPerUnit(Crossover crossover, size_t size) const {
    return reaches(crossover, size, computeUnits);
  }

  // Whether there is enough work that throughput matters more than one block's latency.
  bool isFilledBy(size_t items) const { return reachesPerUnit("fullDevice", items); }
};

// Order `rows` rows of `width` keys, and keep the first k of each.
struct Problem {
  size_t rows;
  size_t width;
  size_t k;
  size_t keyBytes;
  bool sorted;
  bool needsIndices;
  bool aligned;          // Every row starts at a multiple of kVectorBytes.
  bool recorded;         // In a graph, where rocPRIM's segmented sort would wait for the host.
  bool inPlace = false;  // The sort writes over what it reads.
};

enum class Algorithm : uint8_t {
  LaneSelect,
  RadixSelect,
  TreeSelect,
  SampleSelect,
  BlockSort,
  SampleSort,
  RadixSort,
  SegmentedSort,
};

// As the doctor and the benchmark print them.
inline constexpr std::array<std::string_view, 8> kAlgorithmNames{
    "laneSelect", "radixSelect", "treeSelect", "sampleSelect",
    "blockSort",  "sampleSort",  "radixSort",  "segmentedSort"};

bool canRun(Algorithm algorithm, const Problem& problem);
Algorithm chooseAlgorithm(const Problem& problem, const Hardware& hardware);
// Among the four sorts only.
Algorithm chooseSort(const Problem& problem, const Hardware& hardware);
// Its estimated time is the sum of these, each times its number in `hardware.costs`.
Costs costFactors(Algorithm algorithm, const Problem& problem, const Hardware& hardware);
// Throws if there is none of that name, or if it can't run this problem.
Algorithm forcedAlgorithm(std::string_view name, const Problem& problem);

struct LaneSelectPlan {
  unsigned lanesLog2;  // Per row.
  bool ranksVectors;   // Otherwise one pass ranks all keys.

  HIPSORT_PORTABLE constexpr unsigned lanes() const { return 1U << lanesLog2; }
  HIPSORT_PORTABLE constexpr unsigned rowsPerBlock() const {
    return kLaneSelectThreads >> lanesLog2;
  }
};

// Of one row, in the units of CostOf::LaneSelect.
struct LaneSelectWork {
  double latency;
  double occupancy;
};

// How the block that selected a row puts its winners in order.
enum class Finish : uint8_t { Count, Merge, Unordered };

struct TreeSelectPlan {
  unsigned levels;  // Above the row.
  std::array<unsigned, kMostTreeLevels> groupKeys;
  std::array<uint32_t, kMostTreeLevels> groups;
  unsigned threads;
  uint32_t looseCount;  // The search for a cutoff may stop once at most this many keys pass.
  uint32_t capacity;    // Of each list.
  size_t listBytes;
  bool listsInShared;
  Finish finish;
};

struct BlockSortPlan {
  unsigned threads;
  unsigned perThread;  // With one, items are ranked by comparing each with all others.
  unsigned partsLog2;  // Then, the blocks that share that work.
  unsigned threadsPerRow;
  unsigned rowsPerBlock;
  bool distributes;  // Whether it tries the distribution sort before the merge sort.
};

struct SortShape {
  unsigned threads;
  unsigned perThread;

  size_t items() const { return size_t{threads} * perThread; }
};

// A level splits each segment into buckets.
struct BucketLevelPlan {
  // The lengths of its lists, for all rows.
  uint32_t segments;
  uint32_t tiles;
  uint32_t splitters;
  uint32_t buckets;
  uint32_t joined;  // Zero if it joins no buckets.

  uint32_t longestFinal;  // A longer segment's buckets are the next level's segments.
  uint32_t mostBuckets;   // Per segment.
  uint32_t bucketItems;   // The mean size of a final bucket,
  uint32_t segmentItems;  // and of any other.
  uint32_t samplesPerBucket;
  uint32_t samplesPerSegment;
  // What its tiles copy for the next level to sample, if there is one.
  uint32_t samplesPerRow;
  uint32_t sampleStrideLog2;
  uint32_t joinedItems;  // The list of joined buckets has an entry for this many items.
  uint32_t mostJoined;   // Items that a block can sort.

  uint32_t sampleThreads;
  uint32_t tileThreads;
  uint32_t tilesPerRow;  // Zero unless the segments are rows.

  HIPSORT_PORTABLE constexpr bool splitsRows() const { return tilesPerRow > 0; }
  size_t offsets() const { return size_t{tiles} * (mostBuckets + 1); }
};

struct SampleSortPlan {
  unsigned levelCount;
  std::array<BucketLevelPlan, 2> levels;
  SortShape bucketShape;
  bool filters;  // Each bucket's block reads its whole row, so the one level needs no lists.
};

struct RadixSortPlan {
  bool segmented;
  size_t batchRows;
};

// Each needs a problem that its algorithm can run.
LaneSelectPlan planLaneSelect(const Problem& problem, const Hardware& hardware);
LaneSelectWork laneSelectWork(const Problem& problem, const LaneSelectPlan& plan);
TreeSelectPlan planTreeSelect(const Problem& problem, Algorithm algorithm,
                              const Hardware& hardware);
BlockSortPlan planBlockSort(const Problem& problem, const Hardware& hardware);
// With `segments`, it is for that many segments of the one row.
SampleSortPlan planSampleSort(const Problem& problem, const Hardware& hardware,
                              size_t segments = 0);
RadixSortPlan planRadixSort(const Problem& problem, Algorithm algorithm);

}  // namespace hipsort::gpu
