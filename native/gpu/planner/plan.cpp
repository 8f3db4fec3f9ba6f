// Launch sizes for each algorithm.
#include "gpu/planner/plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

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

// A block that sorts this many items, or as many as it can.
SortShape sortShape(size_t items, size_t keyBytes, bool busy, const Hardware& hardware) {
  const bool few = !busy && items <= sortCapacity(keyBytes, kFewPerThread);
  const unsigned perThread = few ? kFewPerThread : manyPerThread(keyBytes);
  const size_t fitting = std::min(items, sortCapacity(keyBytes, perThread));
  return {wholeWaves(ceilDiv<size_t>(fitting, perThread), hardware), perThread};
}

// The samples for each bucket with which hardly any is over `room` times the mean size. Sizes have
// a gamma distribution, and this is Chernoff's bound on its tail.
uint32_t samplesFor(double room) {
  return static_cast<uint32_t>(std::ceil(tuning::kOverflowExponent / (room - 1 - std::log(room))));
}

// Gives the level its launch sizes and its lists, once it has its sizes of buckets. No segment is
// longer than `longest`, and with `splitsRows` all have that length.
void layOutLevel(BucketLevelPlan& level, size_t longest, bool splitsRows, const Problem& problem,
                 const Hardware& hardware) {
  const auto bucketsOf = [](size_t size, size_t items) {
    return static_cast<uint32_t>(std::min<size_t>(ceilDiv(size, items), kMostBuckets));
  };
  const uint32_t finalBuckets =
      bucketsOf(std::min<size_t>(longest, level.longestFinal), level.bucketItems);
  const uint32_t otherBuckets =
      longest > level.longestFinal ? bucketsOf(longest, level.segmentItems) : 0;
  level.mostBuckets = std::max(finalBuckets, otherBuckets);
  const uint32_t samples =
      std::max(finalBuckets * level.samplesPerBucket, otherBuckets * level.samplesPerSegment);
  // A few segments of a long row are each in thousands of fragments, which more threads list
  // sooner.
  const size_t listers =
      splitsRows ? 0
                 : problem.width / tuning::kItemsPerLister * hardware.computeUnits / level.segments;
  const size_t samplers =
      std::max<size_t>({ceilDiv(samples, kFewPerThread), level.mostBuckets, listers});
  level.sampleThreads = wholeWaves(std::min<size_t>(samplers, kMostSampleThreads), hardware);

  // Tiles of about one size fill their blocks best.
  const size_t perThread = tilePerThread(problem.keyBytes);
  const size_t items = problem.rows * problem.width;
  size_t threads = items < level.segments * tuning::kLargestTilesFrom ? tuning::kBusyTileThreads
                                                                      : kMostTileThreads;
  if (!hardware.isFilledBy(items)) threads = tuning::kTileThreads;
  if (splitsRows) threads = ceilDiv(longest, ceilDiv(longest, threads * perThread) * perThread);
  level.tileThreads = wholeWaves(std::max<size_t>(threads, level.mostBuckets), hardware);

  // As partsOf() numbers them.
  const auto parts = [&](size_t length) {
    return static_cast<uint32_t>(splitsRows
                                     ? problem.rows * ceilDiv(longest, length)
                                     : problem.rows * (problem.width / length) + level.segments);
  };
  level.tiles = parts(level.tileThreads * perThread);
  level.tilesPerRow = splitsRows ? level.tiles / level.segments : 0;
  level.splitters = parts(level.bucketItems);
  const bool joins = level.joinedItems > 0 && finalBuckets > 0;
  level.joined = joins ? parts(level.joinedItems) : 0;
  level.buckets = otherBuckets > 0 ? parts(level.segmentItems) : joins ? 0 : level.splitters;
}

// The plan in which each bucket's block filters the whole row, if that is possible and quicker.
std::optional<SampleSortPlan> planFiltering(const Problem& problem, const Hardware& hardware) {
  const size_t width = problem.width;
  const SortShape shape{mostSortThreads(problem.keyBytes, kFewPerThread), kFewPerThread};
  const size_t wanted =
      std::min({hardware.computeUnits / problem.rows, width / tuning::kLeastFilteredItems,
                tuning::kMostFilteredBuckets});
  const size_t buckets = std::max(wanted, ceilDiv(width * 3 / 2, shape.items()));
  const size_t perBucket =
      samplesFor(static_cast<double>(shape.items() * buckets) / static_cast<double>(width));
  if (problem.inPlace ||
      buckets * perBucket > std::min<size_t>(shape.threads / kLanesPerSample, width))
    return {};
  const size_t turns = ceilDiv<size_t>(problem.rows * buckets, hardware.computeUnits);
  const size_t words = width * ceilDiv(problem.keyBytes, sizeof(uint32_t));
  if (hardware.reaches("groupedTiles", turns * (words + tuning::kFilterOverheadItems))) return {};
  SampleSortPlan plan{1, {}, shape, true};
  plan.levels[0].mostBuckets = static_cast<uint32_t>(buckets);
  plan.levels[0].samplesPerBucket = static_cast<uint32_t>(perBucket);
  return plan;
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
    case Algorithm::RadixSelect:
      return selects;
    case Algorithm::TreeSelect:
      return canGroup(problem.width, true, problem);
    case Algorithm::SampleSelect:
      return canSampleSelect(problem);
    case Algorithm::BlockSort:
      return problem.width <= sortCapacity(problem.keyBytes, manyPerThread(problem.keyBytes));
    case Algorithm::SampleSort:
      // Its lists are numbered in 32 bits, and even a narrow row takes a few entries.
      return problem.width >= 2 && problem.width <= kWidestSampleSort &&
             problem.rows * (problem.width + 64) <= size_t{1} << 34;
    case Algorithm::SegmentedSort:
      return !problem.recorded;
    default:
      return true;
  }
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
  const size_t width = problem.width;
  const size_t items = problem.rows * width;
  const bool isSmall = !hardware.isFilledBy(items) &&
                       !hardware.reachesPerUnit("blockSortOfSmallJobs", items * width);
  const bool ranks = width <= (problem.inPlace ? tuning::kWidestRankedAlone : kWidestRankSort) &&
                     (isSmall || !hardware.reaches("blockSortOfLargeJobs", width));
  BlockSortPlan plan{};
  const bool busy = width > kFewPerThread && hardware.isFilledBy(items);
  plan.perThread = ranks ? 1 : sortShape(width, problem.keyBytes, busy, hardware).perThread;
  plan.threadsPerRow = static_cast<unsigned>(ceilDiv<size_t>(width, plan.perThread));
  plan.rowsPerBlock = static_cast<unsigned>(std::clamp<size_t>(
      ranks ? tuning::kRankSortThreads / width
            : (tuning::kBlockSortThreads + plan.threadsPerRow / 2) / plan.threadsPerRow,
      1, problem.rows));
  plan.threads = wholeWaves(size_t{plan.threadsPerRow} * plan.rowsPerBlock, hardware);
  plan.distributes = !ranks && hardware.reaches("distributionSort", plan.threadsPerRow);
  // Blocks that share a row would read what others have written.
  if (ranks && !problem.inPlace) {
    const size_t spare = tuning::kRankThreadsPerUnit * hardware.computeUnits / items;
    const size_t parts = std::min({width / tuning::kComparisonsPerLane, spare, size_t{32}});
    plan.partsLog2 = std::bit_width(parts / 2);
  }
  return plan;
}

SampleSortPlan planSampleSort(const Problem& problem, const Hardware& hardware, size_t segments) {
  const size_t width = problem.width;
  const size_t items = problem.rows * width;
  const bool ofRows = segments == 0;
  if (const auto plan = ofRows ? planFiltering(problem, hardware) : std::nullopt) return *plan;
  const bool joins = !ofRows || hardware.reachesPerUnit("joinedBuckets", items);
  const double room = joins ? tuning::kJoinedRoom : tuning::kBucketRoom;
  size_t bucketItems = joins ? tuning::kJoinedBucketItems : tuning::kBucketItems;
  // A bucket may grow to a third of the largest block before a second level pays.
  const size_t largest = sortCapacity(problem.keyBytes, manyPerThread(problem.keyBytes));
  const bool hasTwoLevels = width > kMostBuckets * (ofRows ? largest / 3 : bucketItems);

  // The second level splits more ways than the first, but leaves some for segments above the mean.
  const auto buckets = static_cast<double>(width) / static_cast<double>(bucketItems);
  const auto ways = static_cast<size_t>(
      std::max(std::sqrt(buckets) * 0.8, buckets / (kMostBuckets / tuning::kSegmentRoom)));
  const size_t segmentItems = ceilDiv(width, std::clamp<size_t>(ways, 2, kMostBuckets));
  const size_t longestFinal =
      hasTwoLevels ? static_cast<size_t>(static_cast<double>(segmentItems) * tuning::kSegmentRoom)
                   : width;
  bucketItems = std::max(bucketItems, ceilDiv<size_t>(longestFinal, kMostBuckets));

  SampleSortPlan plan{};
  plan.bucketShape = sortShape(static_cast<size_t>(static_cast<double>(bucketItems) * room),
                               problem.keyBytes, hardware.isFilledBy(items), hardware);
  BucketLevelPlan last{};
  last.segments = static_cast<uint32_t>(ofRows ? problem.rows : segments);
  last.longestFinal = UINT32_MAX;
  last.bucketItems = static_cast<uint32_t>(std::min(bucketItems, ceilDiv<size_t>(width, 2)));
  last.segmentItems = static_cast<uint32_t>(segmentItems);
  last.mostJoined = static_cast<uint32_t>(plan.bucketShape.items());
  // Joining leaves less than one bucket's room unused, on average.
  last.joinedItems = joins ? last.mostJoined - last.bucketItems * 9 / 8 : 0;
  last.samplesPerBucket =
      samplesFor(static_cast<double>(last.mostJoined) / static_cast<double>(bucketItems));
  last.samplesPerSegment = tuning::kSamplesPerSegment;
  if (hasTwoLevels) {
    BucketLevelPlan first = last;
    if (ofRows) first.bucketItems = first.segmentItems;
    first.longestFinal = ofRows ? 0 : kMostBuckets * first.bucketItems;
    // A tile has a thread for each of its samples.
    first.sampleStrideLog2 =
        std::bit_width(std::max<uint32_t>(last.bucketItems / last.samplesPerBucket, 16)) - 1;
    first.samplesPerRow = static_cast<uint32_t>(width >> first.sampleStrideLog2) + 1;
    layOutLevel(first, width, ofRows, problem, hardware);
    plan.levels[plan.levelCount++] = first;
    last.segments = first.buckets;
  }
  layOutLevel(last, hasTwoLevels ? 2 * segmentItems : width, ofRows && !hasTwoLevels, problem,
              hardware);
  plan.levels[plan.levelCount++] = last;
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
