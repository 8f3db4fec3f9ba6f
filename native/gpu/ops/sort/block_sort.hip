// Sorts rows that fit in shared memory, as many to a block as fill it.
#include "gpu/block/distribution_sort.h"
#include "gpu/block/merge_sort.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {
namespace {

// With narrow keys, two of the largest blocks can share a compute unit.
template <class Key, unsigned kPer>
constexpr bool kPairsUp = sizeof(Key)<8 && kPer> kFewPerThread;

template <class Key, unsigned kPer>
__global__ void HIPSORT_LAUNCH_BOUNDS((kPairsUp<Key, kPer> ? mostSortThreads(sizeof(Key), kPer)
                                                           : kDistributionBound),
                                      (kPairsUp<Key, kPer> ? 2 : 0))
    blockSortKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                    BlockSortPlan plan, uint32_t lastIndex) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  auto* const shared = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t threads = plan.threadsPerRow;
  const uint32_t ownRow = threadIdx.x / threads;
  const size_t firstRow = launch.block() * plan.rowsPerBlock;
  const auto rows =
      static_cast<uint32_t>(lesser<size_t>(plan.rowsPerBlock, reader.rows - firstRow));
  const SortTeam team{ownRow < rows ? threadIdx.x - ownRow * threads : threads, threads,
                      threads == blockDim.x};
  vendor::awaitPreviousKernel();

  Item<Key> items[kPer];
  if (team.takesPart()) {
    reader.read(items, firstRow + ownRow, reader.width,
                [&](unsigned i) { return i * threads + team.thread; });
  }
  DistributionSort<Key, kPer> sort(shared, blockScan, team);
  if (plan.distributes && sort.distribute(items, team.takesPart(), reader.order, {0, lastIndex})) {
    writer.withRow(firstRow + ownRow, 0,
                   [&](const auto& write) { sort.forEachRanked(writer.k, write); });
    return;
  }
  mergeSort(items, shared + lesser(ownRow, rows) * threads * kPer, team.thread, threads);
  writer.writeRows(firstRow, rows, shared, threads * kPer);
}

// Each thread reads one item, and an item's rank is the number of lesser ones in its row. That is
// quadratic, but has the fewest steps. Several blocks may read the same rows, and each ranks a
// part of their items, with that many lanes for each.
template <class Key>
__global__ void __launch_bounds__(kWidestRankSort)
    rankSortKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                   BlockSortPlan plan) {
  auto* const shared = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t width = reader.width;
  const uint32_t parts = 1U << plan.partsLog2;
  const size_t firstRow = (launch.block() >> plan.partsLog2) * plan.rowsPerBlock;
  const auto count =
      static_cast<uint32_t>(lesser<size_t>(plan.rowsPerBlock, reader.rows - firstRow)) * width;
  uint32_t row = threadIdx.x / width;
  vendor::awaitPreviousKernel();
  if (threadIdx.x < count) {
    Item<Key> own[1];
    reader.readInside(own, firstRow + row, [&](unsigned) { return threadIdx.x - row * width; });
    shared[threadIdx.x] = own[0];
  }
  __syncthreads();

  const auto part = static_cast<uint32_t>(launch.block()) & (parts - 1);
  const uint32_t slot = (part * blockDim.x + threadIdx.x) >> plan.partsLog2;
  const uint32_t lane = threadIdx.x & (parts - 1);
  const Item<Key> item = shared[lesser(slot, count - 1)];
  uint32_t rank = 0;
  if (parts > 1) row = slot / width;
  if (slot < count) {
    // An odd share keeps the lanes on different banks.
    const uint32_t share = (width + parts - 1) >> plan.partsLog2 | 1;
    const uint32_t first = lesser(lane * share, width);
    rank = countBefore(item, shared + row * width + first, lesser(share, width - first));
  }
  for (unsigned mask = 1; mask < parts; mask *= 2) rank += shuffleXor(rank, mask);
  if (slot < count && lane == 0 && rank < writer.k) writer.write(firstRow + row, rank, item);
}

template <class Key>
Task rankSortOf(const PartialSort& job, const BlockSortPlan& plan) {
  const Grid grid{ceilDiv<size_t>(job.input.count, plan.rowsPerBlock) << plan.partsLog2,
                  plan.threads, sizeof(Item<Key>) * plan.threads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(rankSortKernel<Key>, grid, ItemReader<Key>::of(job),
                                  ItemWriter<Key>::of(job), plan);
          }};
}

template <class Key>
Task blockSortOf(const PartialSort& job, const BlockSortPlan& plan) {
  if (plan.perThread == 1) return rankSortOf<Key>(job, plan);
  const auto kernel = plan.perThread == kFewPerThread
                          ? blockSortKernel<Key, kFewPerThread>
                          : blockSortKernel<Key, manyPerThread(sizeof(Key))>;
  const size_t items = size_t{plan.threads} * plan.perThread;
  const Grid grid{
      ceilDiv<size_t>(job.input.count, plan.rowsPerBlock), plan.threads,
      plan.distributes ? distributionSortBytes(sizeof(Key), items) : sizeof(Item<Key>) * items};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, grid, ItemReader<Key>::of(job), ItemWriter<Key>::of(job),
                                  plan, job.lastIndex());
          }};
}

}  // namespace

Task blockSort(const PartialSort& job, const BlockSortPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return blockSortOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
