// Top-k that reads a wide row once. Each level of a tree keeps the best key of each group of the
// level below, and only the k best groups of a level can hold any of the k best elements. So one
// block a row walks down from the top, and reads just those groups. With no levels above the row,
// this is a plain radix select.
#include <bit>

#include "gpu/algorithms.h"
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
  uint32_t k;
  uint32_t looseCount;
  uint32_t capacity;
  bool ranksInBlock;
  std::byte* lists;  // One set a row, or null for shared memory.
  size_t listBytes;
  Key* values;
  int32_t* indices;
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

template <class Key>
HIPSORT_DEVICE void writeWinner(const Descent<Key>& job, size_t row, AlignedRow<Key> input,
                                uint32_t rank, uint32_t position) {
  job.values[row * job.k + rank] = input.base[position];
  job.indices[row * job.k + rank] = static_cast<int32_t>(position - input.begin);
}

// Ranks a few candidates by counting, four lanes to each. They are in index order, which breaks
// ties.
template <class Key>
HIPSORT_DEVICE void writeByRank(const Descent<Key>& job, size_t row, AlignedRow<Key> input,
                                const Lists<Key>& lists, uint32_t count) {
  constexpr unsigned kLanes = 4;
  for (uint32_t start = 0; start < count; start += blockDim.x / kLanes) {
    const uint32_t slot = start + threadIdx.x / kLanes;
    uint32_t rank = 0;
    if (slot < count) {
      const auto own = Item<Key>::of(lists.keys[slot], slot);
#pragma unroll 4
      for (uint32_t other = threadIdx.x % kLanes; other < count; other += kLanes) {
        rank += Item<Key>::of(lists.keys[other], other) < own ? 1 : 0;
      }
    }
    rank += shuffleXor(rank, 1);
    rank += shuffleXor(rank, 2);
    if (slot < count && rank < job.k && threadIdx.x % kLanes == 0) {
      writeWinner(job, row, input, rank, lists.previous[slot]);
    }
  }
}

template <class Key>
HIPSORT_DEVICE void selectRow(const Descent<Key>& job, size_t row, Selector<Key>& selector,
                              Lists<Key> lists) {
  const auto rowAt = [&](int depth) {
    const Level<Key>& level = job.levels[depth];
    return AlignedRow<Key>::of(level.data + row * level.stride, level.width);
  };
  Cut<Key> cut{~Word<Key>{0}, job.k};
  uint32_t count = 0;
  // Depth -1 cuts the row's candidates down to exactly k.
  int depth = job.top;
  for (;; --depth) {
    const bool whole = depth == job.top || depth < 0;
    const int level = greater(depth, 0);
    Slabs<Key> slabs(depth < 0 ? AlignedRow<Key>{lists.keys, 0, count} : rowAt(level),
                     depth < 0 ? KeyOrder<Key>{} : job.levels[level].order,
                     whole ? nullptr : lists.previous, count, job.slabsPerGroupLog2[level]);
    // The cut of the level above mostly lets little more than k pass here too.
    if (cut.ties != kAllTies) cut.ties = job.k;
    for (bool search = whole;; search = true) {
      const uint32_t most = depth > 0 || job.ranksInBlock ? job.looseCount : job.k;
      if (search) cut = selector.findCut(slabs, cut.key, job.k, most);
      count = selector.collect(slabs, cut, lists.current, job.capacity);
      if (count <= job.capacity) break;
    }
    if (depth <= 0 && count == job.k && !job.ranksInBlock) break;
    lists.advance();
    if (depth > 0) continue;
    for (uint32_t slot = threadIdx.x; slot < count; slot += blockDim.x) {
      lists.keys[slot] = job.levels[0].order.encode(rowAt(0).base[lists.previous[slot]]);
    }
    __syncthreads();
    if (job.ranksInBlock) return writeByRank(job, row, rowAt(0), lists, count);
  }
#pragma unroll 4
  for (uint32_t rank = threadIdx.x; rank < job.k; rank += blockDim.x) {
    const uint32_t listed = lists.current[rank];
    writeWinner(job, row, rowAt(0), rank, depth < 0 ? lists.previous[listed] : listed);
  }
}

template <class Key>
__global__ void __launch_bounds__(mostSelectThreads(sizeof(Key)))
    descendKernel(Launch launch, const Descent<Key> job) {
  __shared__ typename Selector<Key>::Shared shared;
  static_assert(sizeof(shared) <= kSelectorSharedBytes);
  Selector<Key> selector(shared);
  const Lists<Key> lists(
      job.lists != nullptr ? job.lists + launch.block() * job.listBytes : vendor::launchShared(),
      job.capacity);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  selectRow(job, launch.block(), selector, lists);
}

template <class Key>
Task treeSelectOf(const Ordering& job, const TreeSelectPlan& plan) {
  Descent<Key> descent{};
  descent.levels[0] = {static_cast<const Key*>(job.input.data), job.input.stride,
                       static_cast<uint32_t>(job.input.width), keyOrderOf<Key>(job)};
  descent.top = static_cast<int>(plan.levels);
  descent.k = static_cast<uint32_t>(job.keep);
  descent.looseCount = plan.looseCount;
  descent.capacity = plan.capacity;
  descent.ranksInBlock = plan.ranksInBlock;
  descent.listBytes = plan.listBytes;
  descent.values = static_cast<Key*>(job.keys);
  descent.indices = job.indices;

  ScratchLayout layout;
  std::array<ScratchArray<Key>, kMostTreeLevels> best;
  for (unsigned i = 0; i < plan.levels; ++i) {
    const uint32_t stride = roundUp(plan.groups[i], Vector<Key>::kElements);
    best[i] = layout.add<Key>(job.input.count * stride);
    descent.levels[i + 1] = {nullptr, stride, plan.groups[i], {}};
    descent.slabsPerGroupLog2[i] = std::countr_zero(plan.groupKeys[i] / kSlabKeys);
  }
  const auto lists =
      layout.add<std::byte>(plan.listsInShared ? 0 : job.input.count * plan.listBytes);

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            Descent<Key> placed = descent;
            for (unsigned i = 0; i < plan.levels; ++i) {
              Level<Key>& above = placed.levels[i + 1];
              above.data = best[i].in(scratch);
              GroupBest<Key>{placed.levels[i],    job.input.count, plan.groupKeys[i],
                             best[i].in(scratch), above.stride,    above.width}
                  .enqueue(queue);
            }
            if (!plan.listsInShared) placed.lists = lists.in(scratch);
            const Grid grid{job.input.count, plan.threads, plan.listsInShared ? plan.listBytes : 0};
            queue.launchFollower(descendKernel<Key>, grid, placed);
          }};
}

}  // namespace

Task treeSelect(const Ordering& job, const TreeSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return treeSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
