// What one block does for one row in radix select and in tree select.
#pragma once

#include "gpu/block/radix_select.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/candidate_writer.h"
#include "gpu/ops/select/group_best.h"

namespace hipsort::gpu {

template <class Key>
struct TreeSearchJob {
  TreeLevel<Key> levels[kMostTreeLevels + 1];  // Level 0 is the input.
  unsigned tilesPerGroupLog2[kMostTreeLevels + 1];
  unsigned top;
  uint32_t looseCount;
  uint32_t capacity;
  Finish finish;
  std::byte* lists;  // `listBytes` for each row, or null if the lists are in shared memory.
  size_t listBytes;
  ItemWriter<Key> writer;
};

// Every thread of the block calls each member.
template <class Key, bool kMasked>
class TreeSearch {
 public:
  HIPSORT_DEVICE TreeSearch(const TreeSearchJob<Key>& job, size_t row,
                            RadixSelect<Key>& radixSelect)
      : job_(job),
        row_(row),
        radixSelect_(radixSelect),
        input_(rowAt(0)),
        keys_(reinterpret_cast<Key*>(job.lists != nullptr ? job.lists + row * job.listBytes
                                                          : vendor::launchShared())),
        list_(reinterpret_cast<uint32_t*>(keys_ + job.capacity)),
        previousList_(list_ + job.capacity) {}

  // Radix select: lists the candidates of the row itself.
  HIPSORT_DEVICE void searchRow() {
    input_.end = countedEnd();
    ThreadTiles<Key> tiles(input_, job_.writer.order, {maskAt(0)});
    const Cutoff<Key> cutoff = findCutoff(tiles, 0, ~Word<Key>{0});
    count_ = radixSelect_.collect(tiles, cutoff, list_, job_.capacity);
    replaceBrokenList();
  }

  // Tree select: lists the best groups of the top level, then the best within those groups one
  // level down, and so on to the row's candidates.
  HIPSORT_DEVICE void searchLevels() {
    // A row that `lengths` makes short enough for the block's registers needs no tree.
    const bool isShort =
        job_.levels[0].lengths != nullptr && countedEnd() <= blockDim.x * kThreadTileKeys;
    unsigned level = isShort ? 0 : job_.top;
    if (level == 0) input_.end = countedEnd();
    ThreadTiles<Key> tiles = tilesAt(level, nullptr);
    Cutoff<Key> cutoff = findCutoff(tiles, level, ~Word<Key>{0});
    for (;;) {
      // The cutoff of the level above usually lets little more than k pass here too. If the list
      // overflows, one search of this level is enough.
      while ((count_ = radixSelect_.collect(tiles, cutoff, list_, job_.capacity)) > job_.capacity) {
        cutoff = findCutoff(tiles, level, cutoff.key);
      }
      if (level == 0) return replaceBrokenList();
      swapLists();
      tiles = tilesAt(--level, previousList_);
      if (cutoff.ties != kAllTies) cutoff.ties = job_.writer.k;
    }
  }

  // Sorting drops the candidates beyond the k-th. An unordered result isn't sorted, so a second
  // radix select drops them here.
  HIPSORT_DEVICE void dropSpareCandidates() {
    const uint32_t k = job_.writer.k;
    if (job_.finish != Finish::Unordered || count_ == k) return;
    candidateWriter().stageKeys(keys_, list_, count_);
    swapLists();
    ThreadTiles<Key> tiles({keys_, 0, count_, count_}, {});
    const Cutoff<Key> cutoff = radixSelect_.findCutoff(tiles, ~Word<Key>{0}, k, k);
    count_ = radixSelect_.collect(tiles, cutoff, list_, job_.capacity);
    listsSlots_ = true;
  }

  HIPSORT_DEVICE void writeResults() const {
    if (job_.finish == Finish::Count) return candidateWriter().writeByCounting(list_, count_);
    if (job_.finish == Finish::Merge) return candidateWriter().writeByMerging(list_, count_);
    candidateWriter().writeAsListed(list_, listsSlots_ ? previousList_ : nullptr);
  }

 private:
  // If a lender changed the keys during the search, any candidates will do that lie in the row.
  HIPSORT_DEVICE void replaceBrokenList() {
    if (count_ < job_.writer.k || count_ > job_.capacity) [[unlikely]] {
      count_ = listConsecutive(list_, input_.begin, job_.writer.k);
    }
  }

  HIPSORT_DEVICE AlignedRow<Key> rowAt(unsigned level) const {
    const TreeLevel<Key>& own = job_.levels[level];
    return AlignedRow<Key>::of(own.data + row_ * own.stride, own.width,
                               lengthOf(own.lengths, row_, own.width));
  }

  HIPSORT_DEVICE RowMask maskAt(unsigned level) const {
    return kMasked ? RowMask(job_.levels[level].mask, row_, input_) : RowMask();
  }

  // Keys past the row's length matter only as far as they fill up the k results.
  HIPSORT_DEVICE uint32_t countedEnd() const {
    return greater(input_.limit, input_.begin + job_.writer.k);
  }

  // The listed groups of a level, or with null all of it.
  HIPSORT_DEVICE ThreadTiles<Key> tilesAt(unsigned level, const uint32_t* groups) const {
    return {level == 0 ? input_ : rowAt(level), job_.levels[level].order, groups, count_,
            job_.tilesPerGroupLog2[level],      {maskAt(level)}};
  }

  HIPSORT_DEVICE Cutoff<Key> findCutoff(ThreadTiles<Key>& tiles, unsigned level,
                                        Word<Key> ceiling) {
    const bool mustBeExact = level == 0 && job_.finish == Finish::Unordered;
    const uint32_t k = job_.writer.k;
    return radixSelect_.findCutoff(tiles, ceiling, k, mustBeExact ? k : job_.looseCount);
  }

  HIPSORT_DEVICE void swapLists() {
    uint32_t* const spent = previousList_;
    previousList_ = list_;
    list_ = spent;
  }

  HIPSORT_DEVICE CandidateWriter<Key> candidateWriter() const {
    return {job_.writer, row_, input_, maskAt(0)};
  }

  const TreeSearchJob<Key>& job_;
  size_t row_;
  RadixSelect<Key>& radixSelect_;
  AlignedRow<Key> input_;
  Key* keys_;       // The candidates' keys, while spare ones are dropped.
  uint32_t* list_;  // `count_` positions, in order.
  uint32_t* previousList_;
  uint32_t count_ = 0;
  bool listsSlots_ = false;  // Whether `list_` has slots of the previous list, not positions.
};

}  // namespace hipsort::gpu
