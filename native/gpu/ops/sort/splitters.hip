// The first step of each level of a sample sort. A block sorts a sample of its segment, and takes
// splitters from it. A splitter is a key with its index, so equal keys spread over buckets too.
#include "gpu/block/block_sort.h"
#include "gpu/ops/sort/buckets.h"

namespace hipsort::gpu {
namespace {

// Goes through the fragments of a bucket, of which each subgroup takes a stretch. The whole block
// calls each member.
template <class Key>
class FragmentScan {
 public:
  HIPSORT_DEVICE FragmentScan(const GroupedTiles<Key>& tiles, Bucket bucket)
      : tiles_(tiles), bucket_(bucket), turns_(ceilDiv<uint32_t>(bucket.tiles, blockDim.x)) {}

  // Finds the bucket's place in its row.
  HIPSORT_DEVICE void measure(SegmentLayout& segment, BlockScan& blockScan) {
    uint64_t sums = 0;
#pragma unroll 8
    for (uint32_t turn = 0; turn < turns_; ++turn)
      sums += tiles_.fragmentOf(bucket_, tileAt(turn)).sums();
    const Prefix<uint64_t> prefix = blockScan.scan(sums);
    before_ = vendor::shuffleFrom(static_cast<uint32_t>(prefix.before), 0);
    segment.row = bucket_.row;
    segment.first = bucket_.segmentFirst + static_cast<uint32_t>(prefix.total >> 32);
    segment.size = static_cast<uint32_t>(prefix.total);
  }

  // Calls use(tile, fragment, the items in earlier fragments) in one thread for each fragment.
  // measure() must come first.
  template <class Use>
  HIPSORT_DEVICE void forEachFragment(const Use& use) {
    for (uint32_t turn = 0; turn < turns_; ++turn) {
      const Fragment fragment = tiles_.fragmentOf(bucket_, tileAt(turn));
      const uint32_t through =
          subgroupScan(fragment.size, [](uint32_t a, uint32_t b) { return a + b; });
      if (tileAt(turn) < bucket_.tiles)
        use(tileAt(turn), fragment, before_ + through - fragment.size);
      before_ += vendor::shuffleFrom(through, kSubgroupLanes - 1);
    }
  }

 private:
  HIPSORT_DEVICE uint32_t tileAt(uint32_t turn) const {
    const uint32_t lane = threadIdx.x % kSubgroupLanes;
    return (threadIdx.x - lane) * turns_ + turn * kSubgroupLanes + lane;
  }

  const GroupedTiles<Key>& tiles_;
  Bucket bucket_;
  uint32_t turns_;
  uint32_t before_ = 0;
};

// The steps for one segment, in order. The whole block calls each member.
template <class Key>
class SegmentSplitter {
  static constexpr unsigned kPer = kFewPerThread;

 public:
  using Items = Item<Key>[kPer];

  // The caller sets the `number`, `row`, `first` and `size` of `segment`.
  HIPSORT_DEVICE SegmentSplitter(const BucketLevel<Key>& level, const SegmentLayout& segment)
      : level_(level), segment_(segment), isFinal_(segment.size <= level.plan.longestFinal) {
    const BucketLevelPlan& plan = level.plan;
    segment_.isListed = 1;
    segment_.tiles = ceilDiv(segment.size, level.to.tileItems);
    segment_.buckets = lesser(ceilDiv(segment.size, bucketItems()), plan.mostBuckets);
    segment_.firstSplitter = partsOf(plan.bucketItems).least;
    tiles_ = partsOf(level.to.tileItems);
    segment_.firstOffset = tiles_.least * (plan.mostBuckets + 1);
    const uint32_t perBucket = isFinal_ ? plan.samplesPerBucket : plan.samplesPerSegment;
    samples_ =
        lesser(segment_.buckets * perBucket, lesser<uint32_t>(blockDim.x * kPer, segment.size));
  }

  HIPSORT_DEVICE void sampleInput(Items& items) const {
    if (threadIdx.x >= samplers()) return;
    const SamplePlaces places(segment_.size, samples_, level_.seed);
    level_.input.read(items, segment_.row, level_.input.width, [&](unsigned i) {
      return ownSample(i) < samples_ ? segment_.first + places.of(ownSample(i))
                                     : level_.input.width;
    });
  }

  // Samples a bucket of the first level, with about as many of the TileSamples in its fragments as
  // it needs. It also records which fragments each of this level's tiles gathers its items from.
  HIPSORT_DEVICE void sampleFragments(Items& items, FragmentScan<Key>& scan, Bucket bucket,
                                      uint32_t& listed) {
    auto* const numbers = reinterpret_cast<uint32_t*>(vendor::launchShared());
    const uint32_t capacity = blockDim.x * kPer;
    const TileSamples<Key>& offered = level_.from.samples;
    const uint32_t wanted = lesser(samples_, capacity / 8 * 7);
    const uint32_t chance = vendor::truncated(
        vendor::roughQuotient(static_cast<float>(wanted << offered.strideLog2) * 0x1p16F,
                              static_cast<float>(greater(segment_.size, wanted))));
    scan.forEachFragment([&](uint32_t tile, Fragment fragment, uint32_t before) {
      listSource(bucket.firstOffset + tile, fragment, before);
      const uint32_t end = fragment.position + fragment.size;
      for (uint32_t number = fragment.position >> offered.strideLog2;
           number << offered.strideLog2 < end; ++number) {
        if (offered.positionOf(number) - fragment.position >= fragment.size ||
            (offered.drawOf(number) & 0xFFFF) >= chance) {
          continue;
        }
        const uint32_t slot = atomicAdd(&listed, 1U);
        if (slot < capacity) numbers[slot] = number;
      }
    });
    __syncthreads();
    const uint32_t found = lesser(listed, capacity);
    // With none, any item will do.
    samples_ = greater(found, 1U);
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      items[i] = pick(ownSample(i) == 0, Item<Key>::of(0, 0), Item<Key>::last());
      if (ownSample(i) < found) items[i] = offered.ofRow(segment_.row)[numbers[ownSample(i)]];
    }
    __syncthreads();
  }

  HIPSORT_DEVICE void writeLists() const {
    const LevelLists& lists = level_.lists;
    if (lists.tiles != nullptr) {
      for (uint32_t i = threadIdx.x; i < tiles_.most - tiles_.least; i += blockDim.x) {
        Tile& tile = lists.tiles[tiles_.least + i];
        tile.segment = segment_;
        tile.number = i;
      }
    }
    if (isFinal_ && lists.joined != nullptr) {
      if (threadIdx.x == 0) lists.layouts[segment_.number] = segment_;
      return;
    }
    const Range<uint32_t> numbers = partsOf(bucketItems());
    for (uint32_t i = threadIdx.x; i < numbers.most - numbers.least; i += blockDim.x) {
      lists.buckets[numbers.least + i] = segment_.bucketsFrom(i, lesser(i + 1, segment_.buckets));
    }
  }

  // Sorts the sample, and stores evenly spaced items of it as splitters. Their keys also go to
  // `keys`, for writeCells().
  HIPSORT_DEVICE void writeSplitters(Items& items, Word<Key>* keys, uint32_t lastIndex,
                                     BlockScan& blockScan) const {
    const BlockSort<Key, kPer> sort(items, samples_, level_.input.order, {0, lastIndex}, blockScan);
    const uint32_t buckets = segment_.buckets;
    sort.forEachRanked(samples_, [&](uint32_t rank, Item<Key> item) {
      for (uint32_t i = ceilDiv(rank * buckets, samples_); i * samples_ < (rank + 1) * buckets;
           ++i) {
        level_.splitters[segment_.firstSplitter + i] = item;
        keys[i] = item.key();
      }
    });
    __syncthreads();
  }

  // Writes the Cells of buckets.h. It counts the splitters in each cell, and a scan of the counts
  // gives each cell's first bucket. The counts are bytes, so multiplying by kEachByte scans four.
  HIPSORT_DEVICE void writeCells(const Word<Key>* keys, BlockScan& blockScan) const {
    constexpr uint32_t kEachByte = 0x01010101;
    auto* const counts = reinterpret_cast<uint32_t*>(vendor::launchShared());
    uint32_t* const own = counts + threadIdx.x * 4;
    const uint32_t buckets = segment_.buckets;
    CellMap<Key> map;
    map.keys = {keys[lesser(1U, buckets - 1)], keys[buckets - 1]};
    map.interpolation = {level_.input.order, map.keys, {0, 0}, buckets * kCellsPerBucket - 1};
    *reinterpret_cast<Cells*>(own) = {};
    __syncthreads();
    if (threadIdx.x > 0 && threadIdx.x < buckets) {
      const uint32_t cell = map.interpolation.binOf(Item<Key>::of(keys[threadIdx.x], 0));
      atomicAdd(&counts[cell / 4], 1U << cell % 4 * 8);
    }
    __syncthreads();

    uint32_t most = 0;
#pragma unroll
    for (unsigned i = 0; i < kCellsPerBucket; ++i)
      most = greater(most, own[i / 4] >> i % 4 * 8 & 0xFF);
    most = blockScan.unite(Range<uint32_t>{0, most}).most;
    // With no two splitters in a cell, the cells' edges can stand in for them. That makes the sizes
    // a little less even, which matters only if each bucket must fit a block as it is.
    map.candidates = most == 1 && (!isFinal_ || level_.lists.joined != nullptr) ? 1 : most + 1;
    uint32_t before = blockScan.scan((own[0] + own[1] + own[2] + own[3]) * kEachByte >> 24).before;
    const auto nextWord = [&](uint32_t word) {
      const uint32_t through = word * kEachByte;
      const uint32_t firstBuckets = before * kEachByte + (through << 8);
      before += through >> 24;
      return firstBuckets;
    };
    const Cells cells{nextWord(own[0]), nextWord(own[1]), nextWord(own[2]), nextWord(own[3])};
    if (threadIdx.x < buckets) level_.cells[segment_.firstSplitter + threadIdx.x] = cells;
    if (threadIdx.x == 0) level_.cellMaps[segment_.number] = map;
  }

 private:
  HIPSORT_DEVICE void listSource(uint32_t source, Fragment fragment, uint32_t before) const {
    Tile* const tiles = level_.lists.tiles + tiles_.least;
    const uint32_t tileItems = level_.to.tileItems;
    const uint32_t end = before + fragment.size;
    level_.sources[source] = {before, fragment.position};
    for (uint32_t tile = ceilDiv(before, tileItems); tile * tileItems < end; ++tile) {
      tiles[tile].firstSource = source;
      if (tile > 0) tiles[tile - 1].lastSource = source;
    }
    if (fragment.size > 0 && end == segment_.size) tiles[segment_.tiles - 1].lastSource = source;
  }

  HIPSORT_DEVICE Range<uint32_t> partsOf(uint32_t length) const {
    return gpu::partsOf(segment_, length, level_.plan, level_.input.width);
  }
  HIPSORT_DEVICE uint32_t bucketItems() const {
    return isFinal_ ? level_.plan.bucketItems : level_.plan.segmentItems;
  }
  HIPSORT_DEVICE uint32_t samplers() const { return ceilDiv(samples_, kPer); }
  HIPSORT_DEVICE uint32_t ownSample(unsigned i) const { return i * samplers() + threadIdx.x; }

  const BucketLevel<Key>& level_;
  SegmentLayout segment_;
  bool isFinal_;  // Otherwise the next level splits its buckets again.
  Range<uint32_t> tiles_{};
  uint32_t samples_;
};

template <class Key>
__global__ void __launch_bounds__(kDistributionBound)
    chooseSplittersKernel(Launch launch, BucketLevel<Key> level, uint32_t lastIndex) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ Word<Key> splitterKeys[kMostBuckets];
  __shared__ uint32_t listedSamples;
  BlockScan blockScan(scanShared);
  if (threadIdx.x == 0) listedSamples = 0;
  if (!awaitTurn(level.skip)) return;

  SegmentLayout segment{};
  segment.number = static_cast<uint32_t>(launch.block());
  const Bucket source = level.gathers() ? level.segments[segment.number] : Bucket{};
  FragmentScan<Key> scan(level.from, source);
  if (level.gathers()) {
    scan.measure(segment, blockScan);
  } else if (level.boundaries != nullptr) {
    segment.first = level.boundaries[segment.number];
    segment.size = level.boundaries[segment.number + 1] - segment.first;
  } else {
    segment.row = segment.number;
    segment.size = level.input.width;
  }
  // An unused entry has no place, and no share of the lists.
  if (level.gathers() && source.tiles == 0) return;
  SegmentSplitter<Key> splitter(level, segment);
  splitter.writeLists();
  if (segment.size == 0) return;

  typename SegmentSplitter<Key>::Items items;
  if (level.gathers()) {
    splitter.sampleFragments(items, scan, source, listedSamples);
  } else {
    splitter.sampleInput(items);
  }
  splitter.writeSplitters(items, splitterKeys, lastIndex, blockScan);
  splitter.writeCells(splitterKeys, blockScan);
}

}  // namespace

template <class Key>
void chooseSplitters(Queue& queue, const BucketLevel<Key>& level, uint32_t lastIndex) {
  const unsigned threads = level.plan.sampleThreads;
  const size_t bytes = distributionSortBytes(sizeof(Key), size_t{threads} * kFewPerThread);
  queue.launchDependent(chooseSplittersKernel<Key>, {level.plan.segments, threads, bytes}, level,
                        lastIndex);
}

template void chooseSplitters(Queue&, const BucketLevel<uint8_t>&, uint32_t);
template void chooseSplitters(Queue&, const BucketLevel<uint16_t>&, uint32_t);
template void chooseSplitters(Queue&, const BucketLevel<uint32_t>&, uint32_t);
template void chooseSplitters(Queue&, const BucketLevel<uint64_t>&, uint32_t);

}  // namespace hipsort::gpu
