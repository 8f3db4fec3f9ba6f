// From a shape to an algorithm and its launch sizes. Pure functions, with their tuning in tuning.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gpu/planner/costs.h"
#include "gpu/planner/limits.h"

namespace hipsort::gpu {

struct Hardware {
  unsigned computeUnits;
  unsigned waveLanes;
  const Costs* costs;
  bool vendorSortsOnly;  // HIPSORT_ALGORITHM=hipcub: none of our selects or sorts is chosen.
};

// Order `rows` rows of `width` keys, and keep the first k of each.
struct Problem {
  size_t rows;
  size_t width;
  size_t k;
  size_t keyBytes;
  bool sorted;
  bool needsIndices;
  bool aligned;   // Every row starts at a multiple of kVectorBytes.
  bool recorded;  // In a graph, where rocPRIM's segmented sort would wait for the host.
};

enum class Algorithm : uint8_t {
  LaneSelect,
  CutoffSelect,
  RadixSelect,
  TreeSelect,
  SampleSelect,
  BlockSort,
  SampleSort,
  RadixSort,
  SegmentedSort,
};

// As the doctor and the benchmark print them.
inline constexpr std::array<std::string_view, 9> kAlgorithmNames{
    "laneSelect", "cutoffSelect", "radixSelect", "treeSelect",   "sampleSelect",
    "blockSort",  "sampleSort",   "radixSort",   "segmentedSort"};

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

struct CutoffSelectPlan {
  unsigned lanes;  // Per row.
  unsigned perLane;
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
  unsigned perThread;
  unsigned threadsPerRow;
  unsigned rowsPerBlock;
  bool distributes;  // Whether it tries the distribution sort before the merge sort.
};

struct SortShape {
  unsigned threads;
  unsigned perThread;

  size_t items() const { return size_t{threads} * perThread; }
};

// A level splits each segment into buckets of about `bucketItems`.
struct BucketLevelPlan {
  uint32_t segments;  // Per row, as are the tiles and the buckets.
  uint32_t tiles;
  uint32_t buckets;
  uint32_t bucketItems;
  uint32_t mostBuckets;  // Per segment.
  uint32_t samplesPerBucket;
  SortShape sampleShape;
};

struct SampleSortPlan {
  unsigned levelCount;
  std::array<BucketLevelPlan, 2> levels;
  SortShape bucketShape;
  bool checksRange;  // Whether an argsort first tries radix passes over a narrow range.
};

struct RadixSortPlan {
  bool segmented;
  size_t batchRows;
};

// Each needs a problem that its algorithm can run.
LaneSelectPlan planLaneSelect(const Problem& problem, const Hardware& hardware);
LaneSelectWork laneSelectWork(const Problem& problem, const LaneSelectPlan& plan);
CutoffSelectPlan planCutoffSelect(const Problem& problem);
TreeSelectPlan planTreeSelect(const Problem& problem, Algorithm algorithm,
                              const Hardware& hardware);
BlockSortPlan planBlockSort(const Problem& problem, const Hardware& hardware);
SampleSortPlan planSampleSort(const Problem& problem, const Hardware& hardware);
RadixSortPlan planRadixSort(const Problem& problem, Algorithm algorithm);

}  // namespace hipsort::gpu
