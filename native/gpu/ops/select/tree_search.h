// One block walks down a row's selection tree, and writes the row's top-k.
#pragma once

#include "gpu/block/radix_select.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/candidate_writer.h"
#include "gpu/ops/select/group_best.h"

namespace hipsort::gpu {

template <class Key>
struct Descent {
  Level<Key> levels[kMostTreeLevels + 1];  // The row itself first.
  unsigned tilesPerGroupLog2[kMostTreeLevels + 1];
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

// The whole block calls it, first of all. A compact descent has no levels above the row.
template <bool kCompact, class Key>
HIPSORT_DEVICE void descend(const Descent<Key>& job, size_t row) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  static_assert(sizeof(shared) <= kRadixSelectSharedBytes);
  RadixSelect<Key> radixSelect(shared);
  const uint32_t k = job.writer.k;
  Lists<Key> lists(job.lists != nullptr ? job.lists + row * job.listBytes : vendor::launchShared(),
                   job.capacity);
  vendor::awaitPreviousKernel();
  // A short length needs no tree, nor the rest of its row.
  AlignedRow<Key> input = job.rowAt(0, row);
  const uint32_t counted = greater(input.limit, input.begin + k);
  const bool isShort = job.levels[0].lengths != nullptr && counted <= blockDim.x * kThreadTileKeys;
  const int top = kCompact || isShort ? 0 : job.top;
  if (top == 0) input.end = counted;
  const Candidates<Key> candidates{job.writer, row, input};

  Cut<Key> cut{~Word<Key>{0}, kAllTies};
  uint32_t count = 0;
  // Depth -1 cuts the row's candidates down to exactly k.
  for (int depth = top;; --depth) {
    const bool whole = depth == top || depth < 0;
    const int level = greater(depth, 0);
    ThreadTiles<Key> tiles(depth < 0    ? AlignedRow<Key>{lists.keys, 0, count, count}
                           : depth == 0 ? input
                                        : job.rowAt(level, row),
                           depth < 0 ? KeyOrder<Key>{} : job.levels[level].order,
                           whole ? nullptr : lists.previous, count, job.tilesPerGroupLog2[level]);
    // The cut of the level above mostly lets little more than k pass here too.
    if (cut.ties != kAllTies) cut.ties = k;
    const uint32_t most = depth > 0 || job.finish != Finish::Unordered ? job.looseCount : k;
    for (bool search = whole;; search = true) {
      if (search) cut = radixSelect.findCut(tiles, cut.key, k, most);
      count = radixSelect.collect(tiles, cut, lists.current, job.capacity);
      if (count <= job.capacity) break;
    }
    if (kCompact || (depth <= 0 && (count == k || job.finish != Finish::Unordered))) {
      if (job.finish == Finish::Count) return candidates.writeByCounting(lists.current, count);
      if (job.finish == Finish::Merge) return candidates.writeByMerging(lists.current, count);
      return candidates.writeAsListed(lists.current, depth < 0 ? lists.previous : nullptr);
    }
    if (depth == 0) candidates.stageKeys(lists.keys, lists.current, count);
    lists.advance();
  }
}

}  // namespace hipsort::gpu
