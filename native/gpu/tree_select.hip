// Top-k that reads a wide row once. Each level of a tree keeps the best key of each group of the
// level below, and only the k best groups of a level can hold any of the k best elements. So one
// block a row walks down from the top, and reads just those groups. With no levels above the row,
// this is a plain radix select.
#include <bit>

#include "gpu/algorithms.h"
#include "gpu/block/finalists.h"
#include "gpu/block/rows.h"
#include "gpu/block/selector.h"
#include "gpu/group_best.h"

namespace hipsort::gpu {
namespace {

template <class Key>
struct Descent {
  Level<Key> levels[kMostTreeLevels + 1];  // The row itself first.
  unsigned slabsPerGroupLog2[kMostTreeLevels + 1];
  int top;
  uint32_t looseCount;
  uint32_t capacity;
  Finish finish;
  std::byte* lists;  // One set a row, or null for shared memory.
  size_t listBytes;
  RowWriter<Key> writer;

  HIPSORT_DEVICE AlignedRow<Key> rowAt(int depth, size_t row) const {
    const Level<Key>& level = levels[depth];
    return AlignedRow<Key>::of(level.data + row * level.stride, level.width,
                               lengthOf(level.lengths, row, level.width));
  }
};

// Two lists of positions, used in turn, and the keys of the row's last candidates.
template <class Key>
struct Lists {
  Key* keys;
  uint32_t* current;
  uint32_t* previous;

  HIPSORT_DEVICE Lists(std::byte* memory, uint32_t capacity)
      : keys(reinterpret_cast<Key*>(memory)),
        current(reinterpret_cast<uint32_t*>(keys + capacity)),
        previous(current + capacity) {}

  HIPSORT_DEVICE void advance() {
    uint32_t* const spent = previous;
    previous = current;
    current = spent;
  }
};

template <class Key, bool kCompact>
__global__ void __launch_bounds__(kCompact ? mostCompactThreads(sizeof(Key))
                                           : mostSelectThreads(sizeof(Key)),
                                  kCompact ? 2 : 1)
    descendKernel(Launch launch, const Descent<Key> job) {
  __shared__ typename Selector<Key>::Shared shared;
  static_assert(sizeof(shared) <= kSelectorSharedBytes);
  Selector<Key> selector(shared);
  const size_t row = launch.block();
  const uint32_t k = job.writer.keep;
  Lists<Key> lists(job.lists != nullptr ? job.lists + row * job.listBytes : vendor::launchShared(),
                   job.capacity);
  vendor::awaitPreviousKernel();
  const Finalists<Key> finalists{job.writer, row, job.rowAt(0, row)};

  Cut<Key> cut{~Word<Key>{0}, kAllTies};
  uint32_t count = 0;
  // Depth -1 cuts the row's candidates down to exactly k.
  const int top = kCompact ? 0 : job.top;
  for (int depth = top;; --depth) {
    const bool whole = depth == top || depth < 0;
    const int level = greater(depth, 0);
    Slabs<Key> slabs(
        depth < 0 ? AlignedRow<Key>{lists.keys, 0, count, count} : job.rowAt(level, row),
        depth < 0 ? KeyOrder<Key>{} : job.levels[level].order, whole ? nullptr : lists.previous,
        count, job.slabsPerGroupLog2[level]);
    // The cut of the level above mostly lets little more than k pass here too.
    if (cut.ties != kAllTies) cut.ties = k;
    const uint32_t most = depth > 0 || job.finish != Finish::Unordered ? job.looseCount : k;
    for (bool search = whole;; search = true) {
      if (search) cut = selector.findCut(slabs, cut.key, k, most);
      count = selector.collect(slabs, cut, lists.current, job.capacity);
      if (count <= job.capacity) break;
    }
    if (kCompact || (depth <= 0 && (count == k || job.finish != Finish::Unordered))) {
      if (job.finish == Finish::Count) return finalists.writeByCounting(lists.current, count);
      if (job.finish == Finish::Merge) return finalists.writeByMerging(lists.current, count);
      return finalists.writeAsListed(lists.current, depth < 0 ? lists.previous : nullptr);
    }
    if (depth == 0) finalists.stageKeys(lists.keys, lists.current, count);
    lists.advance();
  }
}

template <class Key>
Task treeSelectOf(const Ordering& job, const TreeSelectPlan& plan) {
  const size_t rows = job.input.count;
  Descent<Key> descent{};
  descent.levels[0] = {static_cast<const Key*>(job.input.data), job.input.stride,
                       static_cast<uint32_t>(job.input.width), keyOrderOf<Key>(job), job.lengths};
  descent.top = static_cast<int>(plan.levels);
  descent.looseCount = plan.looseCount;
  descent.capacity = plan.capacity;
  descent.finish = plan.finish;
  descent.listBytes = plan.listBytes;
  descent.writer = RowWriter<Key>::of(job);

  ScratchLayout layout;
  std::array<ScratchArray<Key>, kMostTreeLevels> best;
  for (unsigned i = 0; i < plan.levels; ++i) {
    const uint32_t stride = roundUp(plan.groups[i], Vector<Key>::kElements);
    best[i] = layout.add<Key>(rows * stride);
    descent.levels[i + 1] = {nullptr, stride, plan.groups[i], {}, nullptr};
    descent.slabsPerGroupLog2[i] = std::countr_zero(plan.groupKeys[i] / kSlabKeys);
  }
  const auto lists = layout.add<std::byte>(plan.listsInShared ? 0 : rows * plan.listBytes);

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            Descent<Key> placed = descent;
            for (unsigned i = 0; i < plan.levels; ++i) {
              Level<Key>& above = placed.levels[i + 1];
              above.data = best[i].in(scratch);
              GroupBest<Key>{placed.levels[i],    rows,         plan.groupKeys[i],
                             best[i].in(scratch), above.stride, above.width}
                  .enqueue(queue);
            }
            if (!plan.listsInShared) placed.lists = lists.in(scratch);
            const Grid grid{rows, plan.threads, plan.listsInShared ? plan.listBytes : 0};
            const bool compact =
                plan.levels == 0 && plan.threads <= mostCompactThreads(sizeof(Key));
            queue.launchFollower(compact ? descendKernel<Key, true> : descendKernel<Key, false>,
                                 grid, placed);
          }};
}

}  // namespace

Task treeSelect(const Ordering& job, const TreeSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return treeSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
