// A level takes three kernels, so that no block waits for another: a sorted sample gives splitters,
// tiles count their items of each bucket, and tiles scatter them. Splitters are whole items, so
// equal keys spread over buckets too.
#include "gpu/ops/sort/buckets.h"

#include <atomic>
#include <random>

#include "gpu/block/block_sort.h"

namespace hipsort::gpu {
namespace {

// Positions `first` to `end` of a row.
struct LevelSegment {
  uint32_t number;
  uint32_t first;
  uint32_t end;

  HIPSORT_DEVICE uint32_t size() const { return end - first; }

  // Numbers the parts of about `length` items that all segments are split into, with no scan over
  // the segments. This one's parts are those from `least` to before `most`.
  HIPSORT_DEVICE Range<uint32_t> partsOf(uint32_t length) const {
    return {first / length + number, end / length + number + 1};
  }
};

HIPSORT_DEVICE uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 16) * 0x9E3779B1U;
  value = (value ^ value >> 15) * 0x85EBCA77U;
  return value ^ value >> 16;
}

// Takes one item from a random place in each of `samples` equal stretches of the segment.
template <class Key, unsigned kPer>
HIPSORT_DEVICE void readSample(Item<Key> (&items)[kPer], const ItemReader<Key>& reader, size_t row,
                               LevelSegment segment, uint32_t samples, uint32_t seed) {
  const uint32_t threads = ceilDiv(samples, kPer);
  if (threadIdx.x >= threads) return;
  const uint32_t stretch = segment.size() / samples;
  const uint32_t longer = segment.size() % samples;  // So many stretches have one more item.
  reader.read(items, row, segment.end, [&](unsigned i) {
    const uint32_t sample = i * threads + threadIdx.x;
    const auto within = static_cast<uint32_t>(uint64_t{scramble(sample + seed)} * stretch >> 32);
    return sample < samples ? segment.first + sample * stretch + lesser(sample, longer) + within
                            : segment.end;
  });
}

// Writes the segment's tiles, and clears its buckets. Those past the first `buckets` stay empty.
template <class Key>
HIPSORT_DEVICE void layOutSegment(const BucketLevel<Key>& level, size_t row, LevelSegment segment,
                                  Range<uint32_t> numbers, uint32_t buckets) {
  for (uint32_t i = threadIdx.x; i <= numbers.most - numbers.least; i += blockDim.x) {
    const size_t entry = level.entryOf(row, numbers.least + i);
    // The entry after the last is the next segment's first, unless the row ends there.
    if (numbers.least + i == numbers.most && numbers.most < level.plan.buckets) break;
    level.sizes[entry] = 0;
    if (i >= buckets) level.starts[entry] = segment.end;
    if (i == 0 || i >= buckets) level.splitters[entry] = Item<Key>::last();
  }
  const Range<uint32_t> tiles = segment.partsOf(tileItems(sizeof(Key)));
  // In whole subgroups' worth, so that only the segment's last tile has padding.
  const uint32_t each = roundUp(ceilDiv(segment.size(), tiles.most - tiles.least),
                                tileItems(sizeof(Key)) / kTileThreads * kSubgroupLanes);
  for (uint32_t i = threadIdx.x; i < tiles.most - tiles.least; i += blockDim.x) {
    const uint32_t before = lesser(i * each, segment.size());
    level.tiles[row * level.plan.tiles + tiles.least + i] = {
        segment.first + before, segment.first, numbers.least, static_cast<uint16_t>(buckets),
        static_cast<uint16_t>(lesser(each, segment.size() - before))};
  }
}

// One block per segment.
template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kDistributionBound)
    chooseSplittersKernel(Launch launch, BucketLevel<Key> level, KeyOrder<Key> order,
                          uint32_t lastIndex, uint32_t seed) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const BucketLevelPlan& plan = level.plan;
  const size_t row = level.rowOf(launch.block(), plan.segments);
  LevelSegment segment{static_cast<uint32_t>(launch.block() - row * plan.segments), 0,
                       level.from.width};
  vendor::awaitPreviousKernel();
  if (level.isSkipped()) return;
  if (level.segmentStarts != nullptr) {
    segment.first = level.segmentStarts[launch.block() + row];
    segment.end = level.segmentStarts[launch.block() + row + 1];
  }
  const Range<uint32_t> numbers = segment.partsOf(plan.bucketItems);
  const uint32_t buckets =
      lesser(lesser(numbers.most - numbers.least, plan.mostBuckets), segment.size());
  const uint32_t perBucket =
      lesser(plan.samplesPerBucket, lesser<uint32_t>(blockDim.x * kPer, segment.size()) / buckets);

  Item<Key> items[kPer];
  readSample(items, level.from, row, segment, buckets * perBucket, seed);
  layOutSegment(level, row, segment, numbers, buckets);
  Item<Key>* const splitters = level.splitters + level.entryOf(row, numbers.least);
  const BlockSort<Key, kPer> sort(items, buckets * perBucket, order, {0, lastIndex}, blockScan);
  sort.forEachRanked(buckets * perBucket, [&](uint32_t rank, Item<Key> item) {
    if (rank > 0 && rank % perBucket == 0) splitters[rank / perBucket] = item;
  });
}

// Finds the bucket of each item of one block's tile. Each subgroup holds a stretch of the tile, and
// each thread looks after one counter. A bucket has as many counters as there are to spare, so that
// the lanes of a wave seldom wait for the same one. The whole block calls load() and count().
template <class Key>
class TileClassifier {
 public:
  static constexpr unsigned kPer = tileItems(sizeof(Key)) / kTileThreads;
  static constexpr uint32_t kPaddingCounter = kTileThreads;
  using Counters = uint32_t[kTileThreads + 1];

  HIPSORT_DEVICE TileClassifier(const BucketLevel<Key>& level, size_t block)
      : row(level.rowOf(block, level.plan.tiles)),
        tile(level.tiles[block]),
        firstEntry(level.entryOf(row, tile.firstBucket)),
        offsets(level.tileOffsets + block * level.plan.mostBuckets),
        depth_(bitWidth(uint32_t{tile.buckets} - 1)) {}

  // Reads the items and the splitters, and clears the counters.
  HIPSORT_DEVICE void load(const BucketLevel<Key>& level, Item<Key>* tree, Counters& counters) {
    const uint32_t first = tile.first + stretch() + threadIdx.x % kSubgroupLanes;
    if (stretch() + kStretch <= tile.size) {
      level.from.readInside(items, row,
                            [&](unsigned i) { return first + size_t{i} * kSubgroupLanes; });
    } else if (hasItems()) {
      level.from.read(items, row, tile.first + tile.size,
                      [&](unsigned i) { return first + i * kSubgroupLanes; });
    }
    loadSearchTree(tree, level.splitters + firstEntry);
    counters[threadIdx.x] = 0;
    if (threadIdx.x == 0) counters[kPaddingCounter] = 0;
    __syncthreads();
  }

  // Counts each item, and gives it a place: its counter in the high half, and its slot under that
  // counter in the low half.
  HIPSORT_DEVICE void count(const Item<Key>* tree, Counters& counters) {
    if (hasItems()) {
      findLeaves(tree, places);
      const uint32_t perBucket = 1U << spread();
      const uint32_t shift = (threadIdx.x & (perBucket - 1)) - (perBucket << depth_);
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        const uint32_t counter =
            isPadding(items[i]) ? kPaddingCounter : places[i] * perBucket + shift;
        places[i] = counter << 16 | atomicAdd(&counters[counter], 1U);
      }
    }
    __syncthreads();
  }

  HIPSORT_DEVICE bool hasItems() const { return stretch() < tile.size; }

  // The logarithm of the number of counters per bucket.
  HIPSORT_DEVICE unsigned spread() const {
    return lesser(bitWidth(kTileThreads - 1) - depth_, bitWidth(kSubgroupLanes - 1));
  }

  // The thread of a bucket's first counter also looks after the bucket.
  HIPSORT_DEVICE uint32_t ownBucket() const { return threadIdx.x >> spread(); }
  HIPSORT_DEVICE bool hasBucket() const {
    return ownBucket() << spread() == threadIdx.x && ownBucket() < tile.buckets;
  }

  size_t row;
  BucketTile tile;
  size_t firstEntry;
  uint32_t* offsets;
  Item<Key> items[kPer];
  uint32_t places[kPer];

 private:
  static constexpr unsigned kStretch = kPer * kSubgroupLanes;

  static HIPSORT_DEVICE uint32_t stretch() { return threadIdx.x / kSubgroupLanes * kStretch; }

  // Lays the splitters out in heap order, in which the top levels don't collide on banks.
  HIPSORT_DEVICE void loadSearchTree(Item<Key>* tree, const Item<Key>* splitters) const {
    const uint32_t node = threadIdx.x;
    if (node == 0 || node >= 1U << depth_) return;
    const unsigned nodeDepth = bitWidth(node) - 1;
    const uint32_t bucket = (2 * (node - (1U << nodeDepth)) + 1) << (depth_ - 1 - nodeDepth);
    tree[node] = Item<Key>::last();
    if (bucket < tile.buckets) tree[node] = splitters[bucket];
  }

  // The leaf of bucket b has the number 2^depth + b.
  HIPSORT_DEVICE void findLeaves(const Item<Key>* tree, uint32_t (&nodes)[kPer]) const {
    // Nodes count in bytes until the end, which saves an instruction in each step.
    constexpr uint32_t kNode = sizeof(Item<Key>);
#pragma unroll
    for (uint32_t& node : nodes) node = kNode;
#pragma unroll 1
    for (unsigned step = 0; step < depth_; ++step) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        const std::byte* const splitter = reinterpret_cast<const std::byte*>(tree) + nodes[i];
        nodes[i] *= 2;
        if (!(items[i] < *reinterpret_cast<const Item<Key>*>(splitter))) nodes[i] += kNode;
      }
    }
#pragma unroll
    for (uint32_t& node : nodes) node /= kNode;
  }

  unsigned depth_;
};

// Each tile reserves its share of each bucket, in whatever order the tiles come.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kTileThreads, sizeof(Key) == 8 ? 2 : 3)
    countBucketsKernel(Launch launch, BucketLevel<Key> level) {
  __shared__ Item<Key> tree[kMostBuckets];
  __shared__ typename TileClassifier<Key>::Counters counters;
  vendor::awaitPreviousKernel();
  TileClassifier<Key> own(level, launch.block());
  if (level.isSkipped() || own.tile.size == 0) return;
  own.load(level, tree, counters);
  own.count(tree, counters);
  uint32_t count = counters[threadIdx.x];
  for (unsigned mask = 1; mask < 1U << own.spread(); mask *= 2) count += shuffleXor(count, mask);
  if (own.hasBucket()) {
    own.offsets[own.ownBucket()] = atomicAdd(&level.sizes[own.firstEntry + own.ownBucket()], count);
  }
}

// Groups the tile by bucket in shared memory first, so that it is written in runs. Searching again
// is quicker than storing each item's bucket in the count, and reading it here.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kTileThreads, sizeof(Key) == 8 ? 2 : 3)
    scatterBucketsKernel(Launch launch, BucketLevel<Key> level) {
  using Classifier = TileClassifier<Key>;
  __shared__ typename Classifier::Counters counters;
  __shared__ uint32_t shifts[kMostBuckets];  // From a slot of `grouped` to a position in the row.
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  auto* const grouped = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  auto* const bucketOfSlot = reinterpret_cast<uint16_t*>(grouped + tileItems(sizeof(Key)));
  Item<Key>* const tree = grouped;  // It is done with before the first item is placed.
  vendor::awaitPreviousKernel();
  Classifier own(level, launch.block());
  const BucketTile& tile = own.tile;
  if (level.isSkipped() || tile.size == 0) return;

  // Classify.
  const size_t entry = own.firstEntry + own.ownBucket();
  const uint32_t bucketSize = own.hasBucket() ? level.sizes[entry] : 0;
  const uint32_t offset = own.hasBucket() ? own.offsets[own.ownBucket()] : 0;
  own.load(level, tree, counters);
  own.count(tree, counters);

  // One scan finds where each bucket starts in the segment, and each counter in the tile.
  const uint64_t before = blockScan.scan(uint64_t{bucketSize} << 32 | counters[threadIdx.x]).before;
  counters[threadIdx.x] = static_cast<uint32_t>(before);
  if (threadIdx.x == 0) counters[Classifier::kPaddingCounter] = tile.size;
  if (own.hasBucket()) {
    const uint32_t start = tile.segmentFirst + static_cast<uint32_t>(before >> 32);
    shifts[own.ownBucket()] = start + offset - static_cast<uint32_t>(before);
    if (tile.first == tile.segmentFirst) level.starts[entry] = start;
  }
  __syncthreads();

  // Group.
  if (own.hasItems()) {
#pragma unroll
    for (unsigned i = 0; i < Classifier::kPer; ++i) {
      const uint32_t slot = counters[own.places[i] >> 16] + (own.places[i] & 0xFFFF);
      grouped[slot] = own.items[i];
      bucketOfSlot[slot] = static_cast<uint16_t>(own.places[i] >> (16 + own.spread()));
    }
  }
  __syncthreads();

  // Store.
  const ItemPlanes<Key> ofRow = level.to.from(own.row * level.from.width);
  const ItemPlanes<Key> to{vendor::keptInRegisters(ofRow.keys),
                           vendor::keptInRegisters(ofRow.indices)};
#pragma unroll
  for (unsigned i = 0; i < Classifier::kPer; ++i) {
    const uint32_t slot = i * kTileThreads + threadIdx.x;
    if (slot < tile.size) to.store(shifts[bucketOfSlot[slot]] + slot, grouped[slot]);
  }
}

// The result doesn't depend on the seed. A fresh one keeps any fixed input from always being slow.
uint32_t nextSeed() {
  static std::atomic<uint32_t> seed = std::random_device{}();
  return seed += 0x9E3779B9U;
}

}  // namespace

template <class Key>
void BucketLevel<Key>::enqueue(Queue& queue, KeyOrder<Key> order, uint32_t lastIndex) const {
  static_assert(kMostBuckets == kTileThreads);
  const auto chooseSplitters = plan.sampleShape.perThread == kFewPerThread
                                   ? chooseSplittersKernel<Key, kFewPerThread>
                                   : chooseSplittersKernel<Key, manyPerThread(sizeof(Key))>;
  queue.launchDependent(chooseSplitters,
                        {from.rows * plan.segments, plan.sampleShape.threads,
                         distributionSortBytes(sizeof(Key), plan.sampleShape.items())},
                        *this, order, lastIndex, nextSeed());
  Grid grid{from.rows * plan.tiles, kTileThreads};
  queue.launchDependent(countBucketsKernel<Key>, grid, *this);
  grid.sharedBytes = (sizeof(Item<Key>) + sizeof(uint16_t)) * tileItems(sizeof(Key));
  queue.launchDependent(scatterBucketsKernel<Key>, grid, *this);
}

template struct BucketLevel<uint8_t>;
template struct BucketLevel<uint16_t>;
template struct BucketLevel<uint32_t>;
template struct BucketLevel<uint64_t>;

}  // namespace hipsort::gpu
