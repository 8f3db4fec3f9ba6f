// Sorts rows too wide for one block: a sorted sample gives splitters, tiles are grouped by bucket,
// and one block sorts each bucket. Splitters are whole items, so equal keys spread over buckets
// too.
#include <atomic>
#include <bit>
#include <random>

#include "gpu/block/block_scan.h"
#include "gpu/block/merge_sort.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/buckets.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kTileThreads = 384;

HIPSORT_DEVICE uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 16) * 0x9E3779B1U;
  value = (value ^ value >> 15) * 0x85EBCA77U;
  return value ^ value >> 16;
}

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(mostSortThreads(sizeof(Key), kPer))
    chooseSplittersKernel(Launch launch, ItemReader<Key> reader, Buckets<Key> buckets,
                          uint32_t samples, uint32_t seed) {
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t threads = ceilDiv(samples, kPer);
  // One sample from each stretch of the row. The first few stretches are one longer.
  const uint32_t stretch = reader.width / samples;
  const uint32_t longer = reader.width % samples;
  vendor::awaitPreviousKernel();
  const size_t row = launch.block();
  Item<Key> items[kPer];
  if (threadIdx.x < threads) {
    reader.read(items, row, reader.width, [&](unsigned i) {
      const uint32_t sample = i * threads + threadIdx.x;
      const auto within = static_cast<uint32_t>(uint64_t{scramble(sample + seed)} * stretch >> 32);
      return sample < samples ? sample * stretch + lesser(sample, longer) + within : reader.width;
    });
  }
  sortInBlock(items, sorted, threadIdx.x, threads);
  for (uint32_t bucket = threadIdx.x; bucket < buckets.count; bucket += blockDim.x) {
    buckets.splitters[row * buckets.count + bucket] = sorted[bucket * samples / buckets.count];
  }
}

// Lays the splitters out as a heap-ordered search tree, whose levels don't collide on banks.
template <class Key>
HIPSORT_DEVICE void loadSearchTree(Item<Key>* tree, const Buckets<Key>& buckets, size_t row,
                                   unsigned depth) {
  for (uint32_t node = 1 + threadIdx.x; node < 1U << depth; node += blockDim.x) {
    const unsigned level = 31 - __clz(static_cast<int>(node));
    const uint32_t bucket = (2 * (node - (1U << level)) + 1) << (depth - 1 - level);
    tree[node] = bucket < buckets.count ? buckets.splitters[row * buckets.count + bucket]
                                        : Item<Key>::last();
  }
}

template <class Key>
__global__ void __launch_bounds__(kTileThreads)
    groupTilesKernel(Launch launch, ItemReader<Key> reader, Buckets<Key> buckets, unsigned depth) {
  constexpr unsigned kPer = kTileItems / kTileThreads;
  // Each bucket has several counters, so that the lanes of a wave seldom wait for the same one.
  constexpr unsigned kCountersLog2 = 10;
  constexpr unsigned kQuads = (1 << kCountersLog2) / 4;
  static_assert(kQuads <= kTileThreads);
  __shared__ uint4 counterQuads[kQuads];
  __shared__ BlockScan::Shared scanShared;
  auto* const counters = reinterpret_cast<uint32_t*>(counterQuads);
  auto* const grouped = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  Item<Key>* const tree = grouped;  // It is done with before the first item is placed.
  BlockScan blockScan(scanShared);
  const bool hasQuad = threadIdx.x < kQuads;
  const unsigned spread = kCountersLog2 - depth;
  vendor::awaitPreviousKernel();

  const size_t block = launch.block();
  const size_t row = block / buckets.tiles;
  const auto tile = static_cast<uint32_t>(block - row * buckets.tiles);
  const uint32_t start = tile * buckets.tileItems;
  const uint32_t size = lesser(buckets.tileItems, buckets.width - start);
  Item<Key> items[kPer];
  reader.read(items, row, start + size,
              [&](unsigned i) { return start + i * kTileThreads + threadIdx.x; });
  loadSearchTree(tree, buckets, row, depth);
  if (hasQuad) counterQuads[threadIdx.x] = make_uint4(0, 0, 0, 0);
  __syncthreads();

  uint32_t places[kPer];  // First a node of the tree; then a counter, and a slot under it.
#pragma unroll
  for (uint32_t& place : places) place = 1;
  for (unsigned level = 0; level < depth; ++level) {
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i)
      places[i] = 2 * places[i] + (items[i] < tree[places[i]] ? 0 : 1);
  }
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) {
    if (i * kTileThreads + threadIdx.x >= size) continue;
    const uint32_t counter =
        (places[i] - (1U << depth)) << spread | (threadIdx.x & ((1U << spread) - 1));
    places[i] = counter << 16 | atomicAdd(&counters[counter], 1U);
  }
  __syncthreads();

  const uint4 own = counterQuads[threadIdx.x % kQuads];
  const uint32_t before = blockScan.scan(own.x + own.y + own.z + own.w).before;
  if (hasQuad) {
    counterQuads[threadIdx.x] =
        make_uint4(before, before + own.x, before + own.x + own.y, before + own.x + own.y + own.z);
  }
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) {
    if (i * kTileThreads + threadIdx.x >= size) continue;
    grouped[counters[places[i] >> 16] + (places[i] & 0xFFFF)] = items[i];
  }
  for (uint32_t bucket = threadIdx.x; bucket <= buckets.count; bucket += kTileThreads) {
    buckets.pieceStart(row, bucket, tile) =
        static_cast<uint16_t>(bucket < buckets.count ? counters[bucket << spread] : size);
  }
  __syncthreads();

  Item<Key>* const to = buckets.items + row * buckets.width + start;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < size; i += kTileThreads) to[i] = grouped[i];
}

// How many items of the bucket's sorted run [low, high) come before `item`.
template <class Key>
HIPSORT_DEVICE uint32_t countInRun(const Bucket<Key>& bucket, uint32_t low, uint32_t high,
                                   Item<Key> item) {
  const uint32_t start = low;
  while (low < high) {
    const uint32_t probe = (low + high) / 2;
    if (bucket[probe] < item) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  return low - start;
}

// An unlucky sample leaves a bucket too large for the block. Its runs were each sorted where they
// stand, and an item's rank is the sum of its places in all of them.
template <class Key>
HIPSORT_DEVICE void writeRuns(const Bucket<Key>& bucket, uint32_t runItems,
                              const ItemWriter<Key>& writer, size_t row) {
  for (uint32_t number = threadIdx.x; number < bucket.size; number += blockDim.x) {
    const Item<Key> item = bucket[number];
    uint32_t rank = bucket.firstRank + number % runItems;
    for (uint32_t start = 0; start < bucket.size; start += runItems) {
      if (number - start >= runItems)
        rank += countInRun(bucket, start, lesser(start + runItems, bucket.size), item);
    }
    if (rank < writer.k) writer.write(row, rank, item);
  }
}

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(mostSortThreads(sizeof(Key), kPer))
    sortBucketsKernel(Launch launch, Buckets<Key> buckets, ItemWriter<Key> writer) {
  __shared__ BlockScan::Shared scanShared;
  static_assert(Bucket<Key>::sharedBytes(kMostTiles) + sizeof(scanShared) <= kSortTablesBytes);
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  BlockScan blockScan(scanShared);
  const uint32_t runItems = blockDim.x * kPer;
  vendor::awaitPreviousKernel();

  const size_t block = launch.block();
  const size_t row = block / buckets.count;
  const Bucket<Key> bucket(buckets, row, static_cast<uint32_t>(block - row * buckets.count),
                           reinterpret_cast<uint32_t*>(sorted + runItems), blockScan);
  if (bucket.firstRank >= writer.k) return;
  const bool fits = bucket.size <= runItems;
  for (uint32_t start = 0; start < bucket.size; start += runItems) {
    const uint32_t size = lesser(runItems, bucket.size - start);
    const uint32_t threads = ceilDiv(size, kPer);
    Item<Key> items[kPer];
    if (threadIdx.x < threads) bucket.read(items, start + threadIdx.x, threads, start + size);
    sortInBlock(items, sorted, threadIdx.x, threads);
    if (fits) {
      const uint32_t kept = lesser(size, writer.k - bucket.firstRank);
      for (uint32_t i = threadIdx.x; i < kept; i += blockDim.x)
        writer.write(row, bucket.firstRank + i, sorted[i]);
    } else {
      for (uint32_t i = threadIdx.x; i < size; i += blockDim.x) bucket[start + i] = sorted[i];
      __syncthreads();
    }
  }
  if (!fits) writeRuns(bucket, runItems, writer, row);
}

// The result doesn't depend on the seed. A fresh one keeps any fixed input from always being slow.
uint32_t nextSeed() {
  static std::atomic<uint32_t> seed = std::random_device{}();
  return seed += 0x9E3779B9U;
}

template <class Key>
Task sampleSortOf(const PartialSort& job, const SampleSortPlan& plan) {
  const auto reader = ItemReader<Key>::of(job);
  const size_t rows = reader.rows;
  ScratchLayout layout;
  const auto splitters = layout.add<Item<Key>>(rows * plan.buckets);
  const auto items = layout.add<Item<Key>>(rows * reader.width);
  const auto pieceStarts = layout.add<uint16_t>(rows * (plan.buckets + 1) * plan.tiles);

  const auto sortingGrid = [](size_t blocks, const SortShape& shape) {
    return Grid{blocks, shape.threads, sizeof(Item<Key>) * shape.threads * shape.perThread};
  };
  const Grid tileGrid{rows * plan.tiles, kTileThreads,
                      sizeof(Item<Key>) * std::max(plan.tileItems, std::bit_ceil(plan.buckets))};
  Grid bucketGrid = sortingGrid(rows * plan.buckets, plan.bucketShape);
  bucketGrid.sharedBytes += Bucket<Key>::sharedBytes(plan.tiles);
  const auto chooseSplitters = plan.sampleShape.perThread == kFewPerThread
                                   ? chooseSplittersKernel<Key, kFewPerThread>
                                   : chooseSplittersKernel<Key, manyPerThread(sizeof(Key))>;
  const auto sortBuckets = plan.bucketShape.perThread == kFewPerThread
                               ? sortBucketsKernel<Key, kFewPerThread>
                               : sortBucketsKernel<Key, manyPerThread(sizeof(Key))>;
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            const Buckets<Key> buckets{
                reader.width,           plan.buckets,          plan.tiles,
                plan.tileItems,         splitters.in(scratch), items.in(scratch),
                pieceStarts.in(scratch)};
            queue.launchDependent(chooseSplitters, sortingGrid(rows, plan.sampleShape), reader,
                                  buckets, plan.samples, nextSeed());
            queue.launchDependent(groupTilesKernel<Key>, tileGrid, reader, buckets,
                                  std::bit_width(plan.buckets - 1));
            queue.launchDependent(sortBuckets, bucketGrid, buckets, ItemWriter<Key>::of(job));
          }};
}

}  // namespace

Task sampleSort(const PartialSort& job, const SampleSortPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return sampleSortOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
