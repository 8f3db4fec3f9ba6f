// Top-k that reads a wide row once, through a tree. With no levels above the row, this is a plain
// radix select.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/select/tree.h"

namespace hipsort::gpu {
namespace {

template <class Key, bool kCompact>
__global__ void __launch_bounds__(kCompact ? mostCompactThreads(sizeof(Key))
                                           : mostSelectThreads(sizeof(Key)),
                                  kCompact ? 2 : 1)
    descendKernel(Launch launch, const Descent<Key> job) {
  descend<kCompact>(job, launch.block());
}

template <class Key>
Task treeSelectOf(const PartialSort& job, const TreeSelectPlan& plan) {
  const Tree<Key> tree(job, plan);
  const bool compact = plan.levels == 0 && plan.threads <= mostCompactThreads(sizeof(Key));
  const auto kernel = compact ? descendKernel<Key, true> : descendKernel<Key, false>;
  return {tree.scratchBytes(), [=](Queue& queue, std::byte* scratch) {
            queue.launchDependent(kernel, tree.descentGrid(), tree.build(queue, scratch));
          }};
}

}  // namespace

Task treeSelect(const PartialSort& job, const TreeSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return treeSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
