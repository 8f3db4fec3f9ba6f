// A selection tree in scratch. Each level keeps the best key of each group of the level below, and
// only the k best groups of a level can hold any of the k best elements. So one block per row
// searches from the top down, and reads just those groups.
#pragma once

#include <array>
#include <bit>

#include "gpu/ops/select/tree_search.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

template <class Key>
class SelectionTree {
 public:
  SelectionTree(const PartialSort& job, const TreeSelectPlan& plan)
      : plan_(plan), rows_(job.input.count) {
    search_.levels[0] = {static_cast<const Key*>(job.input.data),
                         job.input.stride,
                         static_cast<uint32_t>(job.input.width),
                         keyOrderOf<Key>(job),
                         job.lengths,
                         job.mask};
    search_.top = plan.levels;
    search_.looseCount = plan.looseCount;
    search_.capacity = plan.capacity;
    search_.finish = plan.finish;
    search_.listBytes = plan.listBytes;
    search_.writer = ItemWriter<Key>::of(job);
    for (unsigned i = 0; i < plan.levels; ++i) {
      const uint32_t stride = roundUp(plan.groups[i], Vector<Key>::kElements);
      best_[i] = layout_.add<Key>(rows_ * stride);
      search_.levels[i + 1] = {nullptr, stride, plan.groups[i], {}, nullptr, {}};
      search_.tilesPerGroupLog2[i] = std::countr_zero(plan.groupKeys[i] / kThreadTileKeys);
    }
    lists_ = layout_.add<std::byte>(plan.listsInShared ? 0 : rows_ * plan.listBytes);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  // Queues the levels above the row, and returns the job of searching them.
  TreeSearchJob<Key> build(Queue& queue, std::byte* scratch) const {
    TreeSearchJob<Key> placed = search_;
    for (unsigned i = 0; i < plan_.levels; ++i) {
      TreeLevel<Key>& above = placed.levels[i + 1];
      above.data = best_[i].in(scratch);
      GroupBest<Key>{placed.levels[i], rows_,       plan_.groupKeys[i],   best_[i].in(scratch),
                     above.stride,     above.width, search_.writer.filler}
          .enqueue(queue);
    }
    if (!plan_.listsInShared) placed.lists = lists_.in(scratch);
    return placed;
  }

  Grid searchGrid() const {
    return {rows_, plan_.threads, plan_.listsInShared ? plan_.listBytes : 0};
  }

 private:
  TreeSelectPlan plan_;
  size_t rows_;
  TreeSearchJob<Key> search_{};
  ScratchLayout layout_;
  std::array<ScratchArray<Key>, kMostTreeLevels> best_;
  ScratchArray<std::byte> lists_;
};

}  // namespace hipsort::gpu
