// Launch sizes for each algorithm.
#include "gpu/planner/plan.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "gpu/planner/sample_select.h"
#include "gpu/planner/tuning.h"
#include "gpu/vendor/limits.h"
#include "ops/rows.h"

namespace hipsort::gpu {
namespace {

unsigned wholeWaves(size_t threads, const Hardware& hardware) {
  return static_cast<unsigned>(roundUp<size_t>(threads, hardware.waveLanes));
}

size_t sortCapacity(size_t keyBytes, unsigned perThread) {
  return size_t{mostSortThreads(keyBytes, perThread)} * perThread;
}

// Whether there is enough work that throughput matters more than one block's latency.
bool fillsDevice(size_t items, const Hardware& hardware) {
  return items > tuning::kBusyItemsPerUnit * hardware.computeUnits;
}

// A block that sorts this many items, or as many as it can.
SortShape sortShape(size_t items, size_t keyBytes, bool busy, const Hardware& hardware) {
  const bool few = !busy && items <= sortCapacity(keyBytes, kFewPerThread);
  const unsigned perThread = few ? kFewPerThread : manyPerThread(keyBytes);
  const size_t fitting = std::min(items, sortCapacity(keyBytes, perThread));
  return {wholeWaves(ceilDiv<size_t>(fitting, perThread), hardware), perThread};
}

// `variation` is how many times the mean length a segment may well have.
BucketLevelPlan planBucketLevel(const Problem& problem, size_t segments, size_t bucketItems,
                                double variation, unsigned samplesPerBucket,
                                const Hardware& hardware) {
  const size_t buckets = problem.width / bucketItems + segments;
  const double mean = static_cast<double>(buckets) / static_cast<double>(segments);
  const size_t most = std::min<size_t>(static_cast<size_t>(mean * variation), kMostBuckets);
  const size_t samples = std::min(most * samplesPerBucket, problem.width);
  const bool busy = fillsDevice(problem.rows * segments * samples, hardware);
  return {static_cast<uint32_t>(segments),
          static_cast<uint32_t>(problem.width / tileItems(problem.keyBytes) + segments),
          static_cast<uint32_t>(buckets),
          static_cast<uint32_t>(bucketItems),
          static_cast<uint32_t>(most),
          samplesPerBucket,
          sortShape(samples, problem.keyBytes, busy, hardware)};
}

// How many times the mean size a level's bucket may have. The size varies by one part in the root
// of its samples.
double bucketVariation(const BucketLevelPlan& level, double deviations) {
  const size_t samples =
      std::min<size_t>(level.samplesPerBucket, level.sampleShape.items() / level.mostBuckets);
  return 1 + deviations / std::sqrt(static_cast<double>(samples));
}

size_t leastGroupKeys(bool isRow, const Problem& problem) {
  const size_t forSmallTree = isRow && problem.k <= tuning::kSmallTreeUpToK ? 32 : 0;
  return std::max<size_t>({kThreadTileKeys, kGroupBytesPerLane / problem.keyBytes, forSmallTree});
}

// A level must have clearly more than k groups, or it rules nothing out.
bool canGroup(size_t width, bool isRow, const Problem& problem) {
  return 2 * (width / leastGroupKeys(isRow, problem)) >= 3 * problem.k;
}

// The block reads width / size keys above a level and k × size in it, so the two are balanced.
size_t groupKeysFor(size_t width, bool isRow, const Problem& problem) {
  const double balanced =
      std::sqrt(2.0 * static_cast<double>(width) / static_cast<double>(problem.k));
  size_t keys = std::min(static_cast<size_t>(balanced), tuning::kMostKeysPerLevel / problem.k);
  if (width * problem.keyBytes > problem.k * tuning::kHugeRowBytesPerKept) {
    keys = std::max(keys, size_t{4} * kGroupBytesPerLane / problem.keyBytes);
  }
  const size_t most = std::min(kMostGroupBytes / problem.keyBytes, width / (2 * problem.k));
  return std::bit_floor(std::max(std::min(keys, most), leastGroupKeys(isRow, problem)));
}

// Adds the levels above the row, and gives the most keys that the block reads in one sweep.
size_t addLevels(TreeSelectPlan& plan, const Problem& problem, unsigned mostLevels) {
  size_t width = problem.width;
  // A row that starts inside a vector takes up to this many more positions.
  size_t head = problem.aligned ? 0 : kVectorBytes / problem.keyBytes - 1;
  size_t widestSweep = 0;
  while (plan.levels < mostLevels && (plan.levels == 0 || width > tuning::kMostKeysAtTop) &&
         canGroup(width, plan.levels == 0, problem)) {
    const size_t keys = groupKeysFor(width, plan.levels == 0, problem);
    width = ceilDiv(width + head, keys);
    head = 0;
    plan.groupKeys[plan.levels] = static_cast<unsigned>(keys);
    plan.groups[plan.levels++] = static_cast<uint32_t>(width);
    widestSweep = std::max(widestSweep, plan.looseCount * keys);
  }
  return std::max(widestSweep, width + head);
}

}  // namespace

bool canRun(Algorithm algorithm, const Problem& problem) {
  const bool selects = problem.k < problem.width;
  switch (algorithm) {
    case Algorithm::LaneSelect:
      return selects && problem.k <= mostLaneSelectKept(problem.keyBytes) &&
             problem.width <= kWidestLaneSelect;
    case Algorithm::CutoffSelect: {
      const size_t lanes = std::max<size_t>(std::bit_ceil(2 * problem.k), kLeastCutoffSelectLanes);
      return lanes <= std::min<size_t>(problem.width, kCutoffSelectThreads) &&
             problem.width <= size_t{kCutoffSelectThreads} * kMostCutoffSelectPerLane;
    }
    case Algorithm::RadixSelect:
      return selects;
    case Algorithm::TreeSelect:
      return canGroup(problem.width, true, problem);
    case Algorithm::SampleSelect:
      return canSampleSelect(problem);
    case Algorithm::BlockSort:
      return problem.width <= sortCapacity(problem.keyBytes, manyPerThread(problem.keyBytes));
    case Algorithm::SampleSort:
      return problem.width >= 2 && problem.width <= kWidestSampleSort;
    case Algorithm::SegmentedSort:
      return !problem.recorded;
    default:
      return true;
  }
}

CutoffSelectPlan planCutoffSelect(const Problem& problem) {
  const size_t lanes =
      std::bit_ceil(std::max<size_t>({kLeastCutoffSelectLanes, 2 * problem.k,
                                      ceilDiv<size_t>(problem.width, kMostCutoffSelectPerLane)}));
  const size_t perLane = std::max<size_t>(4, std::bit_ceil(ceilDiv(problem.width, lanes)));
  return {static_cast<unsigned>(lanes), static_cast<unsigned>(perLane)};
}

TreeSelectPlan planTreeSelect(const Problem& problem, Algorithm algorithm,
                              const Hardware& hardware) {
  const size_t k = problem.k;
  TreeSelectPlan plan{};
  plan.looseCount = static_cast<uint32_t>(std::min(k + k / 16 + 8, problem.width));
  const size_t widestSweep =
      addLevels(plan, problem, algorithm == Algorithm::TreeSelect ? kMostTreeLevels : 0);

  size_t candidates = plan.looseCount;
  if (plan.levels > 0) {
    // The fewer groups are ruled out, the more keys pass the cutoff that they give.
    const size_t extra = plan.groups[plan.levels - 1] < 2 * k ? k : k / 2;
    candidates = std::min(k + extra + 32, problem.width);
  }
  plan.capacity = static_cast<uint32_t>(roundUp<size_t>(candidates, kVectorBytes));
  plan.listBytes =
      plan.capacity * (problem.keyBytes + 2 * sizeof(uint32_t)) + kFewPerThread * kVectorBytes;
  plan.listsInShared = plan.listBytes <= kSharedBytes - kRadixSelectSharedBytes;

  // Above the row, blocks that must share a compute unit do better small and side by side.
  const size_t blocksPerUnit =
      plan.levels > 0 ? std::min<size_t>(ceilDiv<size_t>(problem.rows, hardware.computeUnits), 4)
                      : 1;
  const size_t most =
      std::min<size_t>(mostSelectThreads(problem.keyBytes),
                       std::bit_floor(tuning::kSelectThreadsPerUnit / blocksPerUnit));
  const size_t tiles = ceilDiv<size_t>(widestSweep, kThreadTileKeys);
  size_t threads = std::max<size_t>(std::min(tiles, most), 64);
  // Where rows queue for the device, two blocks that read twice beat one that holds its whole row.
  const size_t smaller = mostRadixSelectThreads(problem.keyBytes);
  if (plan.levels == 0 && threads > smaller && problem.rows > hardware.computeUnits) {
    threads = ceilDiv(tiles, ceilDiv(tiles, smaller));
  }

  // Long lists leave room for few blocks on a compute unit, so each must bring more threads.
  if (plan.listsInShared && plan.listBytes > kRadixSelectSharedBytes) {
    const size_t blocks = size_t{vendor::kResidentThreads} * vendor::kSharedBytesPerThread /
                          (plan.listBytes + kRadixSelectSharedBytes);
    threads = std::max(threads, ceilDiv<size_t>(vendor::kResidentThreads, blocks));
  }

  const size_t mergers = ceilDiv<size_t>(plan.capacity, kFewPerThread);
  plan.finish = Finish::Unordered;
  if (problem.sorted && k <= tuning::kMostCounted) {
    plan.finish = Finish::Count;
  } else if (problem.sorted && plan.listsInShared &&
             mergers <= mostSelectThreads(problem.keyBytes)) {
    plan.finish = Finish::Merge;
    threads = std::max(threads, mergers);
  }
  plan.threads = wholeWaves(threads, hardware);
  return plan;
}

BlockSortPlan planBlockSort(const Problem& problem, const Hardware& hardware) {
  const bool tiny = problem.width <= kFewPerThread;
  const bool busy = !tiny && fillsDevice(problem.rows * problem.width, hardware);
  const unsigned perThread = sortShape(problem.width, problem.keyBytes, busy, hardware).perThread;
  const auto threadsPerRow = static_cast<unsigned>(ceilDiv<size_t>(problem.width, perThread));
  const auto rowsPerBlock = static_cast<unsigned>(std::clamp<size_t>(
      (tuning::kBlockSortThreads + threadsPerRow / 2) / threadsPerRow, 1, problem.rows));
  const unsigned threads = wholeWaves(size_t{threadsPerRow} * rowsPerBlock, hardware);
  return {threads, perThread, threadsPerRow, rowsPerBlock,
          problem.width >= tuning::kDistributedFromWidth};
}

SampleSortPlan planSampleSort(const Problem& problem, const Hardware& hardware) {
  const size_t width = problem.width;
  // A bucket that overflows its block is slow, which shows most where little else runs beside it.
  const double deviations = fillsDevice(problem.rows * width / 8, hardware)
                                ? tuning::kBusyBucketDeviations
                                : tuning::kBucketDeviations;
  // The bucket size that splits a row into at most this many, and at least two.
  const auto sizeFor = [&](size_t buckets) { return std::min(width / buckets + 1, width); };
  SampleSortPlan plan{};
  const size_t widestInOne = problem.needsIndices
                                 ? tuning::kWidestInOneLevel
                                 : tuning::kLongRowWidth / (problem.keyBytes == 8 ? 2 : 1);
  if (width <= widestInOne) {
    const size_t buckets =
        std::clamp<size_t>(ceilDiv(width, tuning::kBucketItems), 2, kMostBuckets);
    plan.levels[plan.levelCount++] =
        planBucketLevel(problem, 1, sizeFor(buckets), 1, tuning::kSamplesPerBucket, hardware);
  } else {
    // Both levels split about as many ways.
    const auto fanOut = static_cast<size_t>(std::sqrt(width / tuning::kBucketItems)) + 1;
    const BucketLevelPlan first =
        planBucketLevel(problem, 1, sizeFor(fanOut), 1, tuning::kSamplesPerSegment, hardware);
    plan.levels[plan.levelCount++] = first;
    plan.levels[plan.levelCount++] =
        planBucketLevel(problem, first.buckets, tuning::kBucketItems,
                        bucketVariation(first, deviations), tuning::kSamplesPerBucket, hardware);
  }
  // A look at the range takes launches of its own, which only a long row repays.
  plan.checksRange =
      problem.rows == 1 && width >= tuning::kRangeCheckItemsPerUnit * hardware.computeUnits;
  const BucketLevelPlan& last = plan.levels[plan.levelCount - 1];
  const auto largest = static_cast<size_t>(last.bucketItems * bucketVariation(last, deviations));
  plan.bucketShape =
      sortShape(largest, problem.keyBytes, fillsDevice(problem.rows * width, hardware), hardware);
  return plan;
}

RadixSortPlan planRadixSort(const Problem& problem, Algorithm algorithm) {
  if (algorithm == Algorithm::RadixSort) return {false, 1};
  // The vendors count in int. Batches of one size leave no short last one.
  const size_t batches =
      ceilDiv(problem.rows, std::max<size_t>((kMaxWidth - 1) / problem.width, 1));
  return {true, ceilDiv(problem.rows, batches)};
}

}  // namespace hipsort::gpu
