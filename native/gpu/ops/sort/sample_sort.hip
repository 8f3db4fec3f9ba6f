// Sorts rows too wide for one block. One or two levels split each row into buckets, and one block
// sorts each bucket.
#include <vector>

#include "gpu/block/block_sort.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/buckets.h"
#include "gpu/ops/sort/large_bucket.h"

namespace hipsort::gpu {
namespace {

// The block's view of one bucket. The whole block calls each member.
template <class Key>
class BucketReader {
 public:
  HIPSORT_DEVICE BucketReader(const GroupedTiles<Key>& tiles, Bucket bucket, BlockScan& blockScan)
      : tiles_(tiles), bucket_(bucket), own_(tiles.fragmentOf(bucket, threadIdx.x)) {
    uint64_t sums = own_.sums();
#pragma unroll 1
    for (uint32_t tile = threadIdx.x + blockDim.x; tile < bucket.tiles; tile += blockDim.x) {
      sums += tiles.fragmentOf(bucket, tile).sums();
    }
    const Prefix<uint64_t> prefix = blockScan.scan(sums);
    before_ = static_cast<uint32_t>(prefix.before);
    firstRank = bucket.segmentFirst + static_cast<uint32_t>(prefix.total >> 32);
    size = static_cast<uint32_t>(prefix.total);
  }

  template <unsigned kPer>
  HIPSORT_DEVICE bool fits() const {
    return size <= blockDim.x * kPer && bucket_.tiles <= blockDim.x;
  }

  // For a bucket that fits. The map is free again afterwards.
  template <unsigned kPer>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kPer], const FragmentMap<kPer>& map) const {
    map.add(before_, before_ + own_.size, own_.position);
    __syncthreads();
    map.read(items, tiles_.rowOf(bucket_.row), size);
    __syncthreads();
  }

  // Calls use(item) in one thread for each item.
  template <class Use>
  HIPSORT_DEVICE void forEachItem(const Use& use) const {
    for (uint32_t tile = threadIdx.x / kSubgroupLanes; tile < bucket_.tiles;
         tile += blockDim.x / kSubgroupLanes) {
      const Fragment fragment = tiles_.fragmentOf(bucket_, tile);
      for (uint32_t i = threadIdx.x % kSubgroupLanes; i < fragment.size; i += kSubgroupLanes) {
        Item<Key> item[1];
        tiles_.rowOf(bucket_.row).read(item, {fragment.position + i});
        use(item[0]);
      }
    }
  }

  uint32_t firstRank;
  uint32_t size;

 private:
  const GroupedTiles<Key>& tiles_;
  Bucket bucket_;
  Fragment own_;
  uint32_t before_;  // The items in the fragments of lower threads.
};

// With narrow keys, a fifth block on each compute unit gains more than nvcc's spills lose.
template <class Key, unsigned kPer>
__global__ void HIPSORT_REGISTER_BOUNDS(kDistributionBound, sizeof(Key) == 8 ? 64 : 48)
    sortBucketsKernel(Launch launch, GroupedTiles<Key> tiles, const Bucket* lastBucket,
                      ItemWriter<Key> writer, uint32_t lastIndex, const uint32_t* skip) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  if (!awaitTurn(skip)) return;
  // The last tiles may still be in the cache.
  const Bucket bucket = *(lastBucket - launch.block());
  if (bucket.tiles == 0) return;
  const FragmentMap<kPer> map(vendor::launchShared());
  const BucketReader<Key> reader(tiles, bucket, blockScan);
  if (reader.size == 0 || reader.firstRank >= writer.k) return;
  Item<Key> items[kPer];
  if (!reader.template fits<kPer>()) return sortLargeBucket(items, reader, writer, bucket.row);

  reader.read(items, map);
  Range<uint32_t> indices{0, lastIndex};
  const TieOrder ties =
      tiles.planes.indexBits == IndexBits::None ? TieOrder::Any : TieOrder::ByIndex;
  if (ties == TieOrder::Any) {
    // Slots spread ties more evenly than the fragments' positions do.
    indices.most = reader.size;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t slot = Stretch<kPer>::slot(i);
      items[i] = Item<Key>::of(items[i].key(), slot < reader.size ? slot : ~0U);
    }
  }
  const BlockSort<Key, kPer> sort(items, roundUp(reader.size, Stretch<kPer>::kSlots), writer.order,
                                  indices, blockScan, ties);
  writer.withRow(bucket.row, reader.firstRank, [&](const auto& write) {
    sort.forEachRanked(lesser(reader.size, writer.k - reader.firstRank), write);
  });
}

// An array in scratch, unless it is empty or has another place.
template <class T>
class OptionalArray {
 public:
  OptionalArray(ScratchLayout& layout, size_t count, void* place = nullptr)
      : place_(static_cast<T*>(place)),
        isInScratch_(place == nullptr && count > 0),
        array_(layout.add<T>(isInScratch_ ? count : 0)) {}

  T* in(std::byte* scratch) const { return isInScratch_ ? array_.in(scratch) : place_; }

 private:
  T* place_;
  bool isInScratch_;
  ScratchArray<T> array_;
};

// One level's arrays.
template <class Key>
class LevelScratch {
 public:
  // The level writes its items to `output`, where that has arrays for them.
  LevelScratch(ScratchLayout& layout, const BucketLevelPlan& plan, size_t rows, size_t items,
               ItemPlanes<Key> output)
      : plan_(plan),
        indexBits_(output.indexBits),
        keys_(layout, items, output.keys),
        indices_(layout, items * output.indexBytes(), output.indices),
        offsets_(layout.add<uint16_t>(plan.offsets())),
        cellMaps_(layout.add<CellMap<Key>>(plan.segments)),
        splitters_(layout.add<Item<Key>>(plan.splitters)),
        cells_(layout.add<Cells>(plan.splitters)),
        samples_(layout, rows * plan.samplesPerRow),
        listsStart_(layout.bytes()),
        layouts_(layout, plan.joined > 0 ? plan.segments : 0),
        tiles_(layout, plan.splitsRows() ? 0 : plan.tiles),
        buckets_(layout, plan.buckets),
        joined_(layout, plan.joined),
        listsEnd_(layout.bytes()) {}

  // Fills in the level's own members.
  void place(BucketLevel<Key>& level, std::byte* scratch) const {
    level.plan = plan_;
    level.to = {{keys_.in(scratch), indices_.in(scratch), indexBits_},
                offsets_.in(scratch),
                plan_.tileThreads * tilePerThread(sizeof(Key)),
                level.input.width,
                {samples_.in(scratch), plan_.samplesPerRow, plan_.sampleStrideLog2, ~level.seed}};
    level.lists = {layouts_.in(scratch), tiles_.in(scratch), buckets_.in(scratch),
                   joined_.in(scratch)};
    level.cellMaps = cellMaps_.in(scratch);
    level.splitters = splitters_.in(scratch);
    level.cells = cells_.in(scratch);
  }

  void clearLists(Queue& queue, std::byte* scratch) const {
    queue.zero(scratch + listsStart_, listsEnd_ - listsStart_);
  }

 private:
  BucketLevelPlan plan_;
  IndexBits indexBits_;
  OptionalArray<Key> keys_;
  OptionalArray<std::byte> indices_;
  ScratchArray<uint16_t> offsets_;
  ScratchArray<CellMap<Key>> cellMaps_;
  ScratchArray<Item<Key>> splitters_;
  ScratchArray<Cells> cells_;
  OptionalArray<Item<Key>> samples_;
  size_t listsStart_;
  OptionalArray<SegmentLayout> layouts_;
  OptionalArray<Tile> tiles_;
  OptionalArray<Bucket> buckets_;
  OptionalArray<Bucket> joined_;
  size_t listsEnd_;
};

// A level that sorts no bucket itself may use the job's outputs, if they are as large as its input.
template <class Key>
ItemPlanes<Key> planesOf(const PartialSort& job, const BucketLevelPlan& plan, bool isFirst) {
  // Where zeros are equal, a result's own bits are read again from the input, by its index.
  const bool hasIndices = job.needsIndices() || job.zeros == Zeros::Equal;
  ItemPlanes<Key> planes{nullptr, nullptr, IndexBits::None};
  if (hasIndices) planes.indexBits = isFirst && !job.preselected ? IndexBits::Near : IndexBits::All;
  if (plan.longestFinal > 0 || job.preselected || job.k < job.input.width) return planes;
  if (job.keys != job.input.data || !hasIndices) planes.keys = static_cast<Key*>(job.keys);
  planes.indices = reinterpret_cast<std::byte*>(job.indices);
  return planes;
}

template <class Key>
class SampleSortTask {
 public:
  SampleSortTask(const PartialSort& job, const SampleSortPlan& plan, const int32_t* boundaries)
      : job_(job), bucketShape_(plan.bucketShape), boundaries_(boundaries) {
    const size_t items = job.input.count * job.problem().width;
    for (unsigned i = 0; i < plan.levelCount; ++i) {
      levels_.emplace_back(layout_, plan.levels[i], job.input.count, items,
                           planesOf<Key>(job, plan.levels[i], i == 0));
    }
    sources_ = layout_.add<Source>(plan.levelCount > 1 ? plan.levels[0].offsets() : 0);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  void operator()(Queue& queue, std::byte* scratch, const uint32_t* skip) const {
    BucketLevel<Key> level{};
    level.input = ItemReader<Key>::of(job_);
    level.boundaries = boundaries_;
    level.sources = sources_.in(scratch);
    level.skip = skip;
    for (const LevelScratch<Key>& arrays : levels_) {
      level.segments = level.lists.buckets;
      level.from = level.to;
      level.seed = nextSeed();
      arrays.place(level, scratch);
      // Segments by offsets leave gaps in the lists.
      if (boundaries_ != nullptr) arrays.clearLists(queue, scratch);
      chooseSplitters(queue, level, job_.lastIndex());
      level.groupTiles(queue);
      if (level.plan.joined > 0) {
        level.joinBuckets(queue);
        sortBuckets(queue, level, level.lists.joined, level.plan.joined);
      } else if (level.plan.longestFinal > 0) {
        sortBuckets(queue, level, level.lists.buckets, level.plan.buckets);
      }
    }
  }

 private:
  void sortBuckets(Queue& queue, const BucketLevel<Key>& level, const Bucket* buckets,
                   size_t count) const {
    const auto kernel = bucketShape_.perThread == kFewPerThread
                            ? sortBucketsKernel<Key, kFewPerThread>
                            : sortBucketsKernel<Key, manyPerThread(sizeof(Key))>;
    queue.launchDependent(
        kernel,
        {count, bucketShape_.threads, distributionSortBytes(sizeof(Key), bucketShape_.items())},
        level.to, buckets + count - 1, ItemWriter<Key>::of(job_), job_.lastIndex(), level.skip);
  }

  PartialSort job_;
  SortShape bucketShape_;
  const int32_t* boundaries_;
  ScratchLayout layout_;
  std::vector<LevelScratch<Key>> levels_;
  ScratchArray<Source> sources_;
};

}  // namespace

SkippableTask sampleSort(const PartialSort& job, const SampleSortPlan& plan,
                         const int32_t* boundaries) {
  if (plan.filters) return filteringSampleSort(job, plan);
  return withUnsigned(bytesOf(job.input.dtype), [&](auto key) {
    const SampleSortTask<decltype(key)> sort(job, plan, boundaries);
    return SkippableTask{sort.scratchBytes(), sort};
  });
}

}  // namespace hipsort::gpu
