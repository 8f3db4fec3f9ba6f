// One level of the sample sort: it splits each segment into buckets. The first level's segments are
// rows, or a row's segments by offsets. The second level's are buckets of the first.
#pragma once

#include "gpu/block/interpolation.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/fragments.h"
#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

// Cells spare most of the search for an item's bucket. Keys are interpolated into cells, and each
// cell has a byte for the first bucket that its keys may fall in.
using Cells = uint4;
inline constexpr unsigned kCellsPerBucket = sizeof(Cells);

// How to find a key's cell, in one segment.
template <class Key>
struct alignas(16) CellMap {
  Range<Word<Key>> keys;  // Of the splitters. Greater keys have the last cell to themselves.
  Interpolation<Key> interpolation;
  uint32_t candidates;  // The most buckets that a cell's keys may fall in.
};

// What a segment's tiles have in common.
struct SegmentLayout {
  uint32_t number;
  uint32_t row;
  uint32_t first;
  uint32_t size;
  uint32_t tiles;
  uint32_t buckets;
  uint32_t firstSplitter;
  uint32_t firstOffset;
  uint32_t isListed;  // Zero in a list's unused entries. A bool's padding would spill on AMD.

  // Those from `begin` to before `end`, as one. With none, an unused entry.
  HIPSORT_DEVICE Bucket bucketsFrom(uint32_t begin, uint32_t end) const {
    return {row, first, firstOffset + begin * tiles, static_cast<uint16_t>(begin < end ? tiles : 0),
            static_cast<uint16_t>(end - begin)};
  }
};

// A fragment that the second level reads. It ends where the next one starts.
struct Source {
  uint32_t before;  // The segment's items in earlier fragments.
  uint32_t position;
};

struct alignas(16) Tile {
  SegmentLayout segment;
  uint32_t number;  // In the segment. From segment.tiles on, the entry is unused.
  uint32_t firstSource;
  uint32_t lastSource;
};

// What a level lists for each of its segments' tiles and buckets.
struct LevelLists {
  SegmentLayout* layouts;  // Of the segments whose buckets are joined.
  Tile* tiles;             // Null where the segments are rows.
  Bucket* buckets;
  Bucket* joined;
};

template <class Key>
struct BucketLevel {
  BucketLevelPlan plan;
  ItemReader<Key> input;
  const int32_t* boundaries;  // Of the input's segments, or null for its rows.

  // In the second level only.
  const Bucket* segments;
  GroupedTiles<Key> from;
  Source* sources;  // One for each of from.offsets.

  GroupedTiles<Key> to;
  LevelLists lists;
  CellMap<Key>* cellMaps;
  Item<Key>* splitters;  // Each bucket's least sample.
  Cells* cells;
  uint32_t seed;
  const uint32_t* skip;  // SkippableTask says what this is.

  void groupTiles(Queue& queue) const;
  void joinBuckets(Queue& queue) const;

  HIPSORT_DEVICE bool gathers() const { return segments != nullptr; }
};

// The level's first step. `lastIndex` only helps to sort the samples quickly.
template <class Key>
void chooseSplitters(Queue& queue, const BucketLevel<Key>& level, uint32_t lastIndex);

// Numbers the parts of at most `length` items that all a level's segments are split into, with no
// scan over the segments. This one's are those from `least` to before `most`, and one may be spare.
HIPSORT_DEVICE Range<uint32_t> partsOf(const SegmentLayout& segment, uint32_t length,
                                       const BucketLevelPlan& plan, uint32_t width) {
  if (plan.splitsRows()) {
    const uint32_t parts = ceilDiv(width, length);
    return {segment.number * parts, (segment.number + 1) * parts};
  }
  const uint32_t before = segment.row * (width / length) + segment.number;
  return {before + segment.first / length, before + (segment.first + segment.size) / length + 1};
}

// Starts each kernel of a sample sort, and says whether it has work.
HIPSORT_DEVICE bool awaitTurn(const uint32_t* skip) {
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  return skip == nullptr || *skip == 0;
}

}  // namespace hipsort::gpu
