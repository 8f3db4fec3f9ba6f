// Top-k that reads a wide row once, through a tree. With no levels above the row, this is a plain
// radix select.
#include "gpu/ops/select/algorithms.h"
#include "gpu/ops/select/tree.h"

namespace hipsort::gpu {
namespace {

template <class Key>
__global__ void __launch_bounds__(mostRadixSelectThreads(sizeof(Key)), 2)
    radixSelectKernel(Launch launch, const TreeSearchJob<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  vendor::awaitPreviousKernel();
  TreeSearch<Key, false> search(job, launch.block(), radixSelect);
  search.searchRow();
  search.writeResults();
}

// With many rows its blocks are small, and fewer registers let more of them run at once.
template <class Key, bool kMasked>
__global__ void HIPSORT_REGISTER_BOUNDS(mostSelectThreads(sizeof(Key)), sizeof(Key) == 8 ? 128 : 56)
    searchTreeKernel(Launch launch, const TreeSearchJob<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  static_assert(sizeof(shared) <= kRadixSelectSharedBytes);
  RadixSelect<Key> radixSelect(shared);
  vendor::awaitPreviousKernel();
  TreeSearch<Key, kMasked> search(job, launch.block(), radixSelect);
  search.searchLevels();
  search.dropSpareCandidates();
  search.writeResults();
}

template <class Key>
Task treeSelectOf(const PartialSort& job, const TreeSelectPlan& plan) {
  const SelectionTree<Key> tree(job, plan);
  // Without levels too, a larger block or a mask takes the tree's kernel, which is compiled for it.
  const bool isPlain = plan.levels == 0 && plan.threads <= mostRadixSelectThreads(sizeof(Key));
  const auto kernel = job.mask.words != nullptr ? searchTreeKernel<Key, true>
                      : isPlain                 ? radixSelectKernel<Key>
                                                : searchTreeKernel<Key, false>;
  return {tree.scratchBytes(), [=](Queue& queue, std::byte* scratch) {
            queue.launchDependent(kernel, tree.searchGrid(), tree.build(queue, scratch));
          }};
}

}  // namespace

Task treeSelect(const PartialSort& job, const TreeSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return treeSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
