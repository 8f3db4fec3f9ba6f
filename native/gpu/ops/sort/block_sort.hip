// Sorts rows that fit in shared memory, as many to a block as fill it.
#include "gpu/block/merge_sort.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {
namespace {

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(mostSortThreads(sizeof(Key), kPer), 1)
    blockSortKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                    uint32_t threadsPerRow, uint32_t rowsPerBlock) {
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  const uint32_t itemsPerRow = threadsPerRow * kPer;
  const uint32_t ownRow = threadIdx.x / threadsPerRow;
  vendor::awaitPreviousKernel();

  const size_t firstRow = launch.block() * rowsPerBlock;
  const auto rows = static_cast<uint32_t>(lesser<size_t>(rowsPerBlock, reader.rows - firstRow));
  const uint32_t thread = ownRow < rows ? threadIdx.x - ownRow * threadsPerRow : threadsPerRow;
  Item<Key> items[kPer];
  if (ownRow < rows) {
    reader.read(items, firstRow + ownRow, reader.width,
                [&](unsigned i) { return i * threadsPerRow + thread; });
  }
  sortInBlock(items, sorted + lesser(ownRow, rows) * itemsPerRow, thread, threadsPerRow);
  writer.writeRows(firstRow, rows, sorted, itemsPerRow);
}

template <class Key>
Task blockSortOf(const PartialSort& job, const BlockSortPlan& plan) {
  const auto kernel = plan.perThread == kFewPerThread
                          ? blockSortKernel<Key, kFewPerThread>
                          : blockSortKernel<Key, manyPerThread(sizeof(Key))>;
  const Grid grid{ceilDiv<size_t>(job.input.count, plan.rowsPerBlock), plan.threads,
                  sizeof(Item<Key>) * plan.rowsPerBlock * plan.threadsPerRow * plan.perThread};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, grid, ItemReader<Key>::of(job), ItemWriter<Key>::of(job),
                                  plan.threadsPerRow, plan.rowsPerBlock);
          }};
}

}  // namespace

Task blockSort(const PartialSort& job, const BlockSortPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return blockSortOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
