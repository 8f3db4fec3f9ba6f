// A selection tree in scratch. Each level keeps the best key of each group of the level below, and
// only the k best groups of a level can hold any of the k best elements. So one block a row walks
// down from the top, and reads just those groups.
#pragma once

#include <array>
#include <bit>

#include "gpu/ops/select/tree_search.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

template <class Key>
class Tree {
 public:
  Tree(const PartialSort& job, const TreeSelectPlan& plan) : plan_(plan), rows_(job.input.count) {
    descent_.levels[0] = {static_cast<const Key*>(job.input.data), job.input.stride,
                          static_cast<uint32_t>(job.input.width), keyOrderOf<Key>(job),
                          job.lengths};
    descent_.top = static_cast<int>(plan.levels);
    descent_.looseCount = plan.looseCount;
    descent_.capacity = plan.capacity;
    descent_.finish = plan.finish;
    descent_.listBytes = plan.listBytes;
    descent_.writer = RowWriter<Key>::of(job);
    for (unsigned i = 0; i < plan.levels; ++i) {
      const uint32_t stride = roundUp(plan.groups[i], Vector<Key>::kElements);
      best_[i] = layout_.add<Key>(rows_ * stride);
      descent_.levels[i + 1] = {nullptr, stride, plan.groups[i], {}, nullptr};
      descent_.tilesPerGroupLog2[i] = std::countr_zero(plan.groupKeys[i] / kThreadTileKeys);
    }
    lists_ = layout_.add<std::byte>(plan.listsInShared ? 0 : rows_ * plan.listBytes);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  // Queues the levels above the row, and gives what is left for a kernel to do.
  Descent<Key> build(Queue& queue, std::byte* scratch) const {
    Descent<Key> placed = descent_;
    for (unsigned i = 0; i < plan_.levels; ++i) {
      Level<Key>& above = placed.levels[i + 1];
      above.data = best_[i].in(scratch);
      GroupBest<Key>{placed.levels[i],     rows_,        plan_.groupKeys[i],
                     best_[i].in(scratch), above.stride, above.width}
          .enqueue(queue);
    }
    if (!plan_.listsInShared) placed.lists = lists_.in(scratch);
    return placed;
  }

  Grid descentGrid() const {
    return {rows_, plan_.threads, plan_.listsInShared ? plan_.listBytes : 0};
  }

 private:
  TreeSelectPlan plan_;
  size_t rows_;
  Descent<Key> descent_{};
  ScratchLayout layout_;
  std::array<ScratchArray<Key>, kMostTreeLevels> best_;
  ScratchArray<std::byte> lists_;
};

}  // namespace hipsort::gpu
