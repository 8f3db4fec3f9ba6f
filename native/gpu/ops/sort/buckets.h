// The sample sort's buckets, as they lie in scratch memory.
#pragma once

#include "common/portable.h"
#include "gpu/block/block_scan.h"
#include "gpu/block/item.h"

namespace hipsort::gpu {

// Each row is cut into tiles, and each tile is grouped by bucket where it stands. So a bucket is
// one piece from every tile, and no block has to wait for another's counts.
template <class Key>
struct Buckets {
  uint32_t width;
  uint32_t count;  // Per row.
  uint32_t tiles;  // Per row.
  uint32_t tileItems;
  Item<Key>* splitters;   // [row][bucket]: the least item of each bucket but the first.
  Item<Key>* items;       // [row][width]
  uint16_t* pieceStarts;  // [row][bucket, and one more][tile]: offsets within the tile.

  HIPSORT_DEVICE uint16_t& pieceStart(size_t row, uint32_t bucket, uint32_t tile) const {
    return pieceStarts[(row * (count + 1) + bucket) * tiles + tile];
  }
};

// One bucket's pieces, as a single array.
template <class Key>
class Bucket {
 public:
  static HIPSORT_PORTABLE constexpr size_t sharedBytes(size_t tiles) {
    return 2 * sizeof(uint32_t) * tiles;
  }

  HIPSORT_DEVICE Bucket(const Buckets<Key>& buckets, size_t row, uint32_t bucket, uint32_t* shared,
                        BlockScan& blockScan)
      : items_(buckets.items + row * buckets.width),
        ends_(shared),
        shifts_(shared + buckets.tiles),
        tiles_(buckets.tiles) {
    const uint32_t tile = threadIdx.x;
    const uint32_t start = tile < tiles_ ? buckets.pieceStart(row, bucket, tile) : 0;
    const uint32_t end = tile < tiles_ ? buckets.pieceStart(row, bucket + 1, tile) : 0;
    const auto prefix = blockScan.scan(end - start);
    if (tile < tiles_) {
      ends_[tile] = prefix.before + end - start;
      shifts_[tile] = tile * buckets.tileItems + start - prefix.before;
    }
    size = prefix.total;
    firstRank = blockScan.scan(start).total;
  }

  HIPSORT_DEVICE Item<Key>& operator[](uint32_t number) const { return at(number, tileOf(number)); }

  // Reads the items first, first + step and so on; those from `end` on give padding.
  template <unsigned kPer>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kPer], uint32_t first, uint32_t step,
                           uint32_t end) const {
    uint32_t tiles[kPer]{};
    for (uint32_t span = tiles_; span > 1; span -= span / 2) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i)
        tiles[i] = narrowed(tiles[i], span, lesser(first + i * step, end - 1));
    }
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) items[i] = at(lesser(first + i * step, end - 1), tiles[i]);
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      items[i] = pick(first + i * step < end, items[i], Item<Key>::last());
    }
  }

  uint32_t size;
  uint32_t firstRank;

 private:
  // One step of the search for the tile that holds an item, among `span` tiles from `tile` on.
  HIPSORT_DEVICE uint32_t narrowed(uint32_t tile, uint32_t span, uint32_t number) const {
    return ends_[tile + span / 2 - 1] <= number ? tile + span / 2 : tile;
  }

  HIPSORT_DEVICE uint32_t tileOf(uint32_t number) const {
    uint32_t tile = 0;
    for (uint32_t span = tiles_; span > 1; span -= span / 2) tile = narrowed(tile, span, number);
    return tile;
  }

  HIPSORT_DEVICE Item<Key>& at(uint32_t number, uint32_t tile) const {
    return items_[number + shifts_[tile]];
  }

  Item<Key>* items_;
  uint32_t* ends_;    // Items of the bucket up to the end of each tile's piece.
  uint32_t* shifts_;  // From an item's number in the bucket to its place in the row.
  uint32_t tiles_;
};

}  // namespace hipsort::gpu
