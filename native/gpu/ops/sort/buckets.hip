// Groups each tile by bucket, and joins small buckets.
#include "gpu/ops/sort/buckets.h"

#include "gpu/block/prefetch.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kPrefetchedBytes = 3 << 20;  // About as far as the tiles in progress reach.

// The steps for one tile, in order. The whole block calls each member.
template <class Key>
class BucketGrouper {
  static constexpr unsigned kPer = tilePerThread(sizeof(Key));
  using Own = Stretch<kPer>;

 public:
  struct Shared {
    Tile tile;
    uint32_t counters[kMostTileThreads + 1];  // One a thread, and a last one for padding.
  };

  HIPSORT_DEVICE BucketGrouper(const BucketLevel<Key>& level, Shared& shared)
      : level_(level),
        tile_(shared.tile),
        segment_(shared.tile.segment),
        counters_(shared.counters),
        size_(lesser(level.to.tileItems, segment_.size - before())) {}

  // Reads the items, the splitters and the cells.
  HIPSORT_DEVICE void load(const FragmentMap<kPer>& map) {
    // These loads are in flight beside the others.
    const uint32_t bucket = lesser<uint32_t>(threadIdx.x, segment_.buckets - 1);
    const Cells ownCells = level_.cells[segment_.firstSplitter + bucket];
    const Item<Key> splitter = level_.splitters[segment_.firstSplitter + bucket];
    const uint32_t mapWord = reinterpret_cast<const uint32_t*>(
        level_.cellMaps + segment_.number)[lesser<uint32_t>(threadIdx.x, kMapWords - 1)];
    const auto keepTables = [&] {
      if (threadIdx.x < kMapWords) reinterpret_cast<uint32_t*>(&cellMap())[threadIdx.x] = mapWord;
      if (threadIdx.x >= segment_.buckets) return;
      cells()[threadIdx.x] = ownCells;
      splitters()[threadIdx.x] = splitter;
    };
    counters_[threadIdx.x] = 0;
    if (threadIdx.x == 0) counters_[blockDim.x] = 0;
    if (level_.gathers()) {
      mapSources(map);
      keepTables();
      __syncthreads();
      map.read(items_, level_.from.rowOf(segment_.row), size_);
    } else {
      readInput();
      keepTables();
      __syncthreads();
    }
  }

  // Gives each item a place: its counter in the high half, and its slot under that counter in the
  // low half.
  HIPSORT_DEVICE void count() {
    if (hasItems()) {
      findBuckets();
      const uint32_t spread = countersPerBucket();
      const uint32_t own = threadIdx.x & (spread - 1);
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        const uint32_t counter = isPadding(items_[i]) ? blockDim.x : places_[i] * spread + own;
        places_[i] = counter << 16 | atomicAdd(&counters_[counter], 1U);
      }
    }
    __syncthreads();
  }

  // Puts the items in shared memory, bucket by bucket, and writes where each fragment starts.
  HIPSORT_DEVICE void group(BlockScan& blockScan) const {
    counters_[threadIdx.x] = blockScan.scan(counters_[threadIdx.x]).before;
    if (threadIdx.x == 0) counters_[blockDim.x] = size_;
    __syncthreads();
    for (uint32_t bucket = threadIdx.x; bucket <= segment_.buckets; bucket += blockDim.x) {
      level_.to.offsets[segment_.firstOffset + bucket * segment_.tiles + tile_.number] =
          static_cast<uint16_t>(counters_[bucket * countersPerBucket()]);
    }
    if (hasItems()) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        grouped()[counters_[places_[i] >> 16] + (places_[i] & 0xFFFF)] = items_[i];
      }
    }
    __syncthreads();
  }

  // A segment may start anywhere, so the subgroups' stores are shifted to start with a cache line.
  HIPSORT_DEVICE void store() const {
    const size_t inPlanes = size_t{segment_.row} * level_.to.width + segment_.first + before();
    const uint32_t shift = inPlanes % kSubgroupLanes;
    const uint32_t position = segment_.first + before() - shift + Own::slot(0);
    const ItemPlanes<Key> to = level_.to.planes.from(inPlanes - shift + Own::slot(0));
    to.withStore([&](const auto& store) {
      const auto storeAt = [&](unsigned i) {
        const uint32_t slot = Own::slot(i) - shift;
        if (slot < size_) store(i * kSubgroupLanes, position + i * kSubgroupLanes, grouped()[slot]);
      };
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) storeAt(i);
      if (threadIdx.x + kSubgroupLanes >= blockDim.x) storeAt(kPer);
    });
  }

  HIPSORT_DEVICE void storeSamples() const {
    const TileSamples<Key>& samples = level_.to.samples;
    const uint32_t first = segment_.first + before();
    if (samples.items == nullptr || threadIdx.x > (size_ >> samples.strideLog2) + 1) return;
    const uint32_t number = (first >> samples.strideLog2) + threadIdx.x;
    const uint32_t position = samples.positionOf(number);
    if (position - first >= size_) return;
    const Item<Key> item = grouped()[position - first];
    const bool hasIndex = level_.to.planes.indexBits != IndexBits::None;
    samples.ofRow(segment_.row)[number] =
        Item<Key>::of(item.key(), hasIndex ? item.index() : position);
  }

  // The tables and the map of the fragments are done with before the first item is placed.
  static HIPSORT_DEVICE std::byte* roomForMap() {
    return reinterpret_cast<std::byte*>(splitters() + blockDim.x);
  }

 private:
  static constexpr uint32_t kMapWords = sizeof(CellMap<Key>) / sizeof(uint32_t);
  static_assert(sizeof(CellMap<Key>) / kSubgroupLanes + 1 + sizeof(Cells) + sizeof(Item<Key>) +
                    FragmentMap<kPer>::kBytesPerThread <=
                sizeof(Item<Key>) * kPer);

  static HIPSORT_DEVICE Item<Key>* grouped() {
    return reinterpret_cast<Item<Key>*>(vendor::launchShared());
  }
  static HIPSORT_DEVICE CellMap<Key>& cellMap() {
    return *reinterpret_cast<CellMap<Key>*>(vendor::launchShared());
  }
  static HIPSORT_DEVICE Cells* cells() { return reinterpret_cast<Cells*>(&cellMap() + 1); }
  static HIPSORT_DEVICE Item<Key>* splitters() {
    return reinterpret_cast<Item<Key>*>(cells() + blockDim.x);
  }

  // The segment's items in earlier tiles.
  HIPSORT_DEVICE uint32_t before() const { return tile_.number * level_.to.tileItems; }
  HIPSORT_DEVICE bool hasItems() const { return Own::first() < size_; }

  // As many as there are to spare, so that the lanes of a wave seldom wait for the same one.
  HIPSORT_DEVICE uint32_t countersPerBucket() const {
    const unsigned spare = bitWidth(uint32_t{blockDim.x}) - 1 - bitWidth(segment_.buckets - 1);
    return blockDim.x < 2 * segment_.buckets ? 1 : lesser(1U << spare, kSubgroupLanes);
  }

  // A compute unit holds too few tiles to keep its loads in flight while it groups them.
  HIPSORT_DEVICE void prefetchAhead(size_t first) const {
    const ItemReader<Key>& input = level_.input;
    const size_t ahead = first + kPrefetchedBytes / sizeof(Key);
    if (ahead + size_ <= (input.rows - 1) * input.stride + input.width) {
      prefetchRange(input.data + ahead, size_ * sizeof(Key));
    }
  }

  HIPSORT_DEVICE void readInput() {
    const uint32_t first = segment_.first + before();
    prefetchAhead(segment_.row * level_.input.stride + first);
    if (Own::isFull(size_)) {
      const uint32_t own = first + Own::slot(0);
      level_.input.readInside(items_, segment_.row,
                              [&](unsigned i) { return own + size_t{i} * kSubgroupLanes; });
    } else if (hasItems()) {
      level_.input.read(items_, segment_.row, first + size_,
                        [&](unsigned i) { return first + Own::slot(i); });
    }
  }

  // The first and the last fragment may reach into other tiles.
  HIPSORT_DEVICE void mapSources(const FragmentMap<kPer>& map) const {
    const uint32_t last = tile_.lastSource;
    for (uint32_t number = tile_.firstSource + threadIdx.x; number <= last; number += blockDim.x) {
      const Source source = level_.sources[number];
      const uint32_t next = level_.sources[lesser(number + 1, last)].before;
      const uint32_t first = greater(source.before, before());
      map.add(first - before(), number < last ? next - before() : size_,
              source.position + (first - source.before));
    }
  }

  HIPSORT_DEVICE void findBuckets() {
    const CellMap<Key> map = cellMap();
    const auto* const firstBuckets = reinterpret_cast<const uint8_t*>(cells());
    const uint32_t lastCell = segment_.buckets * kCellsPerBucket - 1;
    map.interpolation.with([&](const auto& cellOf) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        const Word<Key> key = items_[i].key();
        const uint32_t cell = cellOf(Item<Key>::of(greater(key, map.keys.least), 0));
        places_[i] = firstBuckets[key > map.keys.most ? lastCell : cell];
      }
    });
    if (map.candidates == 1) return;
    // Every search looks at as many buckets, so none may start too near the end.
#pragma unroll
    for (uint32_t& place : places_) place = lesser(place, segment_.buckets - map.candidates);
#pragma unroll 1
    for (uint32_t span = map.candidates; span > 1; span -= span / 2) {
      const Item<Key>* const middles = splitters() + span / 2;
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) {
        if (!(items_[i] < middles[places_[i]])) places_[i] += span / 2;
      }
    }
  }

  const BucketLevel<Key>& level_;
  const Tile& tile_;
  const SegmentLayout& segment_;
  uint32_t* counters_;
  uint32_t size_;
  Item<Key> items_[kPer];
  uint32_t places_[kPer];
};

// Rows all have the same layout, so their tiles need not be listed.
HIPSORT_DEVICE Tile tileOfRow(const BucketLevelPlan& plan, uint32_t width, uint32_t number) {
  const uint32_t tiles = plan.tilesPerRow;
  const uint32_t row = number / tiles;
  return {{row, row, 0, width, tiles, plan.mostBuckets, row * plan.mostBuckets,
           row * tiles * (plan.mostBuckets + 1), 1},
          number - row * tiles,
          0,
          0};
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostTileThreads, 2)
    groupTilesKernel(Launch launch, BucketLevel<Key> level) {
  using Grouper = BucketGrouper<Key>;
  __shared__ typename Grouper::Shared shared;
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const auto number = static_cast<uint32_t>(launch.block());
  if (!awaitTurn(level.skip)) return;
  if (threadIdx.x == 0) {
    shared.tile = level.plan.splitsRows() ? tileOfRow(level.plan, level.input.width, number)
                                          : level.lists.tiles[number];
  }
  const FragmentMap<tilePerThread(sizeof(Key))> map(Grouper::roomForMap());
  __syncthreads();
  if (shared.tile.number >= shared.tile.segment.tiles) return;

  Grouper grouper(level, shared);
  grouper.load(map);
  grouper.count();
  grouper.group(blockScan);
  grouper.store();
  grouper.storeSamples();
}

// A sample gives buckets of very uneven sizes. So they are made small, and a block then joins as
// many neighbours of its segment as one block's sort can take.
__global__ void __launch_bounds__(kMostBuckets* kJoinLanes)
    joinBucketsKernel(Launch launch, BucketLevelPlan plan, LevelLists lists,
                      const uint16_t* offsets, uint32_t width, const uint32_t* skip) {
  __shared__ uint32_t starts[kMostBuckets + 1];
  __shared__ uint32_t ends[kMostBuckets + 1];  // Of the neighbours that fit, from each bucket on.
  __shared__ uint32_t leaps[2][kMostBuckets + 1];
  if (!awaitTurn(skip)) return;
  const SegmentLayout segment = lists.layouts[launch.block()];
  if (segment.isListed == 0) return;

  // A few lanes sum each bucket's offsets.
  const uint32_t bucket = threadIdx.x / kJoinLanes;
  uint32_t start = 0;
  if (bucket < segment.buckets) {
    const uint16_t* const own = offsets + segment.firstOffset + bucket * segment.tiles;
#pragma unroll 8
    for (uint32_t tile = threadIdx.x % kJoinLanes; tile < segment.tiles; tile += kJoinLanes) {
      start += own[tile];
    }
  }
  for (unsigned mask = 1; mask < kJoinLanes; mask *= 2) start += shuffleXor(start, mask);
  if (bucket < segment.buckets && threadIdx.x % kJoinLanes == 0) starts[bucket] = start;
  if (threadIdx.x == 0) starts[segment.buckets] = segment.size;
  __syncthreads();

  if (threadIdx.x <= segment.buckets) {
    uint32_t end = lesser<uint32_t>(threadIdx.x + 1, segment.buckets);
    while (end < segment.buckets && starts[end + 1] - starts[threadIdx.x] <= plan.mostJoined) ++end;
    ends[threadIdx.x] = end;
  }
  __syncthreads();

  // Each entry of the list follows that many steps from the first bucket, in strides that double.
  const Range<uint32_t> numbers = partsOf(segment, plan.joinedItems, plan, width);
  const uint32_t entries = numbers.most - numbers.least;
  uint32_t begin = 0;
  unsigned turn = 0;
  for (uint32_t stride = 1; stride < lesser<uint32_t>(entries, blockDim.x);
       stride *= 2, turn ^= 1) {
    const uint32_t* const from = stride == 1 ? ends : leaps[turn];
    if ((threadIdx.x & stride) != 0) begin = from[begin];
    if (threadIdx.x <= segment.buckets) leaps[turn ^ 1][threadIdx.x] = from[from[threadIdx.x]];
    __syncthreads();
  }
  // Should the list run out, its last entry takes all the rest.
  for (uint32_t entry = threadIdx.x; entry < entries;
       entry += blockDim.x, begin = segment.buckets) {
    lists.joined[numbers.least + entry] =
        segment.bucketsFrom(begin, entry + 1 < entries ? ends[begin] : segment.buckets);
  }
}

}  // namespace

template <class Key>
void BucketLevel<Key>::groupTiles(Queue& queue) const {
  queue.launchDependent(groupTilesKernel<Key>,
                        {plan.tiles, plan.tileThreads, sizeof(Item<Key>) * to.tileItems}, *this);
}

template <class Key>
void BucketLevel<Key>::joinBuckets(Queue& queue) const {
  queue.launchDependent(joinBucketsKernel,
                        {plan.segments, roundUp(plan.mostBuckets * kJoinLanes, 64U)}, plan, lists,
                        to.offsets, input.width, skip);
}

template struct BucketLevel<uint8_t>;
template struct BucketLevel<uint16_t>;
template struct BucketLevel<uint32_t>;
template struct BucketLevel<uint64_t>;

}  // namespace hipsort::gpu
