// Sorts rows that fit in shared memory, as many to a block as fill it.
#include "gpu/block/distribution_sort.h"
#include "gpu/block/merge_sort.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {
namespace {

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kDistributionBound)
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
  const SortTeam team{ownRow < rows ? threadIdx.x - ownRow * threads : threads, threads};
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

template <class Key>
Task blockSortOf(const PartialSort& job, const BlockSortPlan& plan) {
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
