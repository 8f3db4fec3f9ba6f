// One level of the sample sort: it splits each segment of a row into buckets, which then lie side
// by side where the segment was. The first level's only segment is the row, and the second's
// segments are the first's buckets.
#pragma once

#include "gpu/ops/rows/item_io.h"
#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

// Items as an array of encoded keys and one of indices, `width` of each per row.
template <class Key>
struct ItemPlanes {
  Key* keys;
  int32_t* indices;

  HIPSORT_PORTABLE ItemReader<Key> reader(size_t rows, uint32_t width) const {
    return {keys, indices, nullptr, width, rows, width, {}};
  }

  HIPSORT_DEVICE ItemPlanes from(size_t first) const { return {keys + first, indices + first}; }

  HIPSORT_DEVICE Item<Key> load(uint32_t at) const { return Item<Key>::of(keys[at], indices[at]); }

  HIPSORT_DEVICE void store(uint32_t at, Item<Key> item) const {
    keys[at] = static_cast<Key>(item.key());
    indices[at] = static_cast<int32_t>(item.index());
  }
};

// The part of a segment that one block classifies. Positions and buckets count within the row.
struct alignas(16) BucketTile {
  uint32_t first;
  uint32_t segmentFirst;
  uint32_t firstBucket;  // Of the segment, as is `buckets`.
  uint16_t buckets;
  uint16_t size;
};

template <class Key>
struct BucketLevel {
  BucketLevelPlan plan;
  ItemReader<Key> from;
  ItemPlanes<Key> to;
  const uint32_t* segmentStarts;  // [row][segment, and one more], or null in the first level.

  // [row][bucket, and one more]. Each bucket's least possible item, or padding if that is unknown.
  Item<Key>* splitters;
  uint32_t* starts;       // [row][bucket, and one more]
  uint32_t* sizes;        // [row][bucket, and one more]
  BucketTile* tiles;      // [row][tile]
  uint32_t* tileOffsets;  // [row][tile][plan.mostBuckets]: where in a bucket the tile's items go.

  const uint32_t*
      done;  // If it isn't null, a value above zero there makes all kernels end at once.

  // `order` and `lastIndex` describe the input, and only help to sort the samples quickly.
  void enqueue(Queue& queue, KeyOrder<Key> order, uint32_t lastIndex) const;

  HIPSORT_DEVICE bool isSkipped() const { return done != nullptr && *done != 0; }

  // A division in 32 bits is much quicker, and no memory holds the items of 2^32 blocks.
  HIPSORT_DEVICE size_t rowOf(size_t block, uint32_t blocksPerRow) const {
    return from.rows == 1 ? 0 : static_cast<uint32_t>(block) / blocksPerRow;
  }

  HIPSORT_DEVICE size_t entryOf(size_t row, uint32_t bucket) const {
    return row * (plan.buckets + 1) + bucket;
  }
};

}  // namespace hipsort::gpu
