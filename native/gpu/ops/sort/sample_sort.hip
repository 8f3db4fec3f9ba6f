// Sorts rows too wide for one block. One or two levels split each row into buckets, and one block
// sorts each bucket.
#include <vector>

#include "gpu/block/block_sort.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/buckets.h"

namespace hipsort::gpu {
namespace {

// Positions `first` to `end` of a row, as the last level left them.
template <class Key>
struct Bucket {
  ItemPlanes<Key> planes;  // From the row's start.
  uint32_t first;
  uint32_t end;

  // Reads `count` items from position `start` on, as a block's sort takes them.
  template <unsigned kPer>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kPer], uint32_t start, uint32_t count) const {
    const uint32_t threads = ceilDiv(count, kPer);
    if (threadIdx.x >= threads) return;
    planes.reader(1, end).read(items, 0, start + count,
                               [&](unsigned i) { return start + i * threads + threadIdx.x; });
  }

  // How many items of the sorted run from `low` to `high` come before `item`.
  HIPSORT_DEVICE uint32_t countInRun(uint32_t low, uint32_t high, Item<Key> item) const {
    const uint32_t start = low;
    while (low < high) {
      const uint32_t probe = low + (high - low) / 2;
      if (planes.load(probe) < item) {
        low = probe + 1;
      } else {
        high = probe;
      }
    }
    return low - start;
  }
};

// An unlucky sample leaves a bucket too large for the block. Then its runs are sorted where they
// stand, and an item's rank is the sum of its places in all of them. It borrows the kernel's
// `items`, since nvcc would keep a second such array in memory.
template <unsigned kPer, class Key>
HIPSORT_DEVICE void sortLargeBucket(Item<Key> (&items)[kPer], const Bucket<Key>& bucket,
                                    const ItemWriter<Key>& writer, size_t row) {
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t runItems = blockDim.x * kPer;
  for (uint32_t start = bucket.first; start < bucket.end; start += runItems) {
    const uint32_t count = lesser(runItems, bucket.end - start);
    bucket.read(items, start, count);
    mergeSort(items, sorted, threadIdx.x, ceilDiv(count, kPer));
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
      bucket.planes.store(start + i, sorted[i]);
    }
    __syncthreads();
  }
  for (uint32_t position = bucket.first + threadIdx.x; position < bucket.end;
       position += blockDim.x) {
    const Item<Key> item = bucket.planes.load(position);
    uint32_t rank = bucket.first + (position - bucket.first) % runItems;
    for (uint32_t start = bucket.first; start < bucket.end; start += runItems) {
      const bool isOwnRun = position - start < runItems;
      if (!isOwnRun) rank += bucket.countInRun(start, lesser(start + runItems, bucket.end), item);
    }
    if (rank < writer.k) writer.write(row, rank, item);
  }
}

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kDistributionBound)
    sortBucketsKernel(Launch launch, BucketLevel<Key> level, ItemWriter<Key> writer,
                      uint32_t lastIndex) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const size_t row = level.rowOf(launch.block(), level.plan.buckets);
  const size_t entry = launch.block() + row;
  vendor::awaitPreviousKernel();
  const Bucket<Key> bucket{level.to.from(row * level.from.width), level.starts[entry],
                           level.starts[entry + 1]};
  const uint32_t count = bucket.end - bucket.first;
  if (level.isSkipped() || count == 0 || bucket.first >= writer.k) return;
  Item<Key> items[kPer];
  if (count > blockDim.x * kPer) return sortLargeBucket<kPer>(items, bucket, writer, row);

  bucket.read(items, bucket.first, count);
  // Between two splitters of one key, the indices have a narrow range to interpolate in.
  const Item<Key> low = level.splitters[entry];
  const Item<Key> high = level.splitters[entry + 1];
  const bool hasOneKey = low.key() == high.key() && greater(low.index(), high.index()) <= lastIndex;
  const Range<uint32_t> indices{hasOneKey ? low.index() : 0, hasOneKey ? high.index() : lastIndex};
  const BlockSort<Key, kPer> sort(items, count, writer.order, indices, blockScan);
  writer.withRow(row, bucket.first, [&](const auto& write) {
    sort.forEachRanked(lesser(count, writer.k - bucket.first), write);
  });
}

// One level's arrays in scratch.
template <class Key>
class LevelScratch {
 public:
  // The level writes its keys and its indices to `output`, where that has an array for them.
  LevelScratch(ScratchLayout& layout, const BucketLevelPlan& plan, size_t rows, size_t width,
               ItemPlanes<Key> output)
      : plan_(plan),
        output_(output),
        keys_(layout.add<Key>(output.keys != nullptr ? 0 : rows * width)),
        indices_(layout.add<int32_t>(output.indices != nullptr ? 0 : rows * width)),
        splitters_(layout.add<Item<Key>>(rows * (plan.buckets + 1))),
        starts_(layout.add<uint32_t>(rows * (plan.buckets + 1))),
        sizes_(layout.add<uint32_t>(rows * (plan.buckets + 1))),
        tiles_(layout.add<BucketTile>(rows * plan.tiles)),
        tileOffsets_(layout.add<uint32_t>(rows * plan.tiles * plan.mostBuckets)) {}

  BucketLevel<Key> in(std::byte* scratch, const ItemReader<Key>& from,
                      const uint32_t* segmentStarts, const uint32_t* done) const {
    return {plan_,
            from,
            {output_.keys != nullptr ? output_.keys : keys_.in(scratch),
             output_.indices != nullptr ? output_.indices : indices_.in(scratch)},
            segmentStarts,
            splitters_.in(scratch),
            starts_.in(scratch),
            sizes_.in(scratch),
            tiles_.in(scratch),
            tileOffsets_.in(scratch),
            done};
  }

 private:
  BucketLevelPlan plan_;
  ItemPlanes<Key> output_;
  ScratchArray<Key> keys_;
  ScratchArray<int32_t> indices_;
  ScratchArray<Item<Key>> splitters_;
  ScratchArray<uint32_t> starts_;
  ScratchArray<uint32_t> sizes_;
  ScratchArray<BucketTile> tiles_;
  ScratchArray<uint32_t> tileOffsets_;
};

// The job's outputs that are as large as its input, and apart from it. They are free until the end.
template <class Key>
ItemPlanes<Key> spareOutputsOf(const PartialSort& job) {
  if (job.preselected || job.k < job.input.width) return {};
  return {job.keys != job.input.data ? static_cast<Key*>(job.keys) : nullptr, job.indices};
}

template <class Key>
class SampleSortTask {
 public:
  SampleSortTask(const PartialSort& job, const SampleSortPlan& plan)
      : job_(job), reader_(ItemReader<Key>::of(job)), bucketShape_(plan.bucketShape) {
    for (unsigned i = 0; i < plan.levelCount; ++i) {
      const bool isLast = i + 1 == plan.levelCount;
      levels_.emplace_back(layout_, plan.levels[i], reader_.rows, reader_.width,
                           isLast ? ItemPlanes<Key>{} : spareOutputsOf<Key>(job));
    }
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  // BucketLevel says what `done` is.
  void operator()(Queue& queue, std::byte* scratch, const uint32_t* done = nullptr) const {
    BucketLevel<Key> level{};
    ItemReader<Key> from = reader_;
    for (const LevelScratch<Key>& arrays : levels_) {
      level = arrays.in(scratch, from, level.starts, done);
      level.enqueue(queue, reader_.order, job_.lastIndex());
      from = level.to.reader(reader_.rows, reader_.width);
    }
    const auto sortBuckets = bucketShape_.perThread == kFewPerThread
                                 ? sortBucketsKernel<Key, kFewPerThread>
                                 : sortBucketsKernel<Key, manyPerThread(sizeof(Key))>;
    queue.launchDependent(sortBuckets,
                          {reader_.rows * level.plan.buckets, bucketShape_.threads,
                           distributionSortBytes(sizeof(Key), bucketShape_.items())},
                          level, ItemWriter<Key>::of(job_), job_.lastIndex());
  }

 private:
  PartialSort job_;
  ItemReader<Key> reader_;
  SortShape bucketShape_;
  ScratchLayout layout_;
  std::vector<LevelScratch<Key>> levels_;
};

}  // namespace

SkippableTask sampleSort(const PartialSort& job, const SampleSortPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype), [&](auto key) {
    const SampleSortTask<decltype(key)> sort(job, plan);
    return SkippableTask{sort.scratchBytes(), sort};
  });
}

}  // namespace hipsort::gpu
