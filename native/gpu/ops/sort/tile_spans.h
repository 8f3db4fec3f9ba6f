// Divides long rows among blocks. A tile is the elements that a block holds at once, and a span is
// the consecutive tiles that one block takes. The grid only just fills the device, so a kernel that
// finds nothing to do ends almost at once.
#pragma once

#include <algorithm>

#include "common/key_order.h"
#include "gpu/block/block_scan.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/queue.h"
#include "gpu/vendor/instructions.h"
#include "ops/mask.h"

namespace hipsort::gpu {

inline constexpr unsigned kSpanThreads = 512;
inline constexpr unsigned kSpansPerUnit = 2;
// The elements for each thread: the most for which a tile's items fit shared memory. A shorter tile
// would give each digit too few items to write them out quickly.
inline constexpr unsigned kSpanPer = 15;
inline constexpr unsigned kSpanTile = kSpanThreads * kSpanPer;

// Positions count from the start of the first row.
struct TileSpan {
  uint32_t row;
  uint32_t number;     // Within the row.
  uint32_t firstTile;  // Likewise.
  size_t first;
  size_t end;
};

struct TileSpans {
  size_t width;
  uint32_t rows;
  uint32_t perRow;
  uint32_t tilesEach;
  uint32_t longer;  // So many spans of a row have one more tile.

  static TileSpans of(size_t rows, size_t width, const Hardware& hardware) {
    const size_t tiles = ceilDiv<size_t>(width, kSpanTile);
    const size_t perRow =
        std::clamp<size_t>(size_t{kSpansPerUnit} * hardware.computeUnits / rows, 1, tiles);
    return {width, static_cast<uint32_t>(rows), static_cast<uint32_t>(perRow),
            static_cast<uint32_t>(tiles / perRow), static_cast<uint32_t>(tiles % perRow)};
  }

  HIPSORT_PORTABLE uint32_t count() const { return rows * perRow; }
  HIPSORT_PORTABLE uint32_t tilesPerRow() const { return perRow * tilesEach + longer; }
  Grid grid(size_t sharedBytes = 0) const { return {count(), kSpanThreads, sharedBytes}; }

  HIPSORT_DEVICE TileSpan at(Launch launch) const {
    const uint32_t row = static_cast<uint32_t>(launch.block()) / perRow;
    const uint32_t number = static_cast<uint32_t>(launch.block()) - row * perRow;
    const auto tileOf = [&](uint32_t span) { return span * tilesEach + lesser(span, longer); };
    return {row, number, tileOf(number), startOf(row, tileOf(number)),
            startOf(row, tileOf(number + 1))};
  }

  HIPSORT_DEVICE size_t startOf(uint32_t row, uint32_t tile) const {
    return row * width + lesser(size_t{tile} * kSpanTile, width);
  }

  HIPSORT_DEVICE uint32_t spanOf(uint32_t tile) const {
    return tile < longer * (tilesEach + 1) ? tile / (tilesEach + 1) : (tile - longer) / tilesEach;
  }
};

// A thread's share of a tile: one element in each of kSpanPer turns. A subgroup holds consecutive
// elements, 32 in each turn, so ranking by subgroup, then turn, then lane is stable.
struct TileShare {
  size_t first;
  uint32_t size;

  HIPSORT_DEVICE TileShare(size_t first, size_t end)
      : first(first), size(static_cast<uint32_t>(lesser<size_t>(end - first, kSpanTile))) {}

  // The position of the thread's element in this turn, from the tile's start.
  static HIPSORT_DEVICE uint32_t column(unsigned turn) {
    return threadIdx.x / kSubgroupLanes * kSubgroupLanes * kSpanPer + threadIdx.x % kSubgroupLanes +
           turn * kSubgroupLanes;
  }

  HIPSORT_DEVICE bool has(unsigned turn) const {
    return static_cast<int32_t>(turn * kSubgroupLanes) < static_cast<int32_t>(size - column(0));
  }

  HIPSORT_DEVICE uint32_t turns() const {
    return lesser(ceilDiv(size - lesser(size, column(0)), kSubgroupLanes), kSpanPer);
  }

  // Turns past the end repeat the last element.
  template <unsigned kStride = 1, class Held, class T>
  HIPSORT_DEVICE void read(Held (&held)[kSpanPer], const T* array) const {
    const T* const own = array + (first + column(0)) * kStride;
    if (size == kSpanTile) {
#pragma unroll
      for (unsigned i = 0; i < kSpanPer; ++i) held[i] = own[i * kSubgroupLanes * kStride];
      return;
    }
    const T last = array[(first + size - 1) * kStride];
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      held[i] = has(i) ? own[i * kSubgroupLanes * kStride] : last;
    }
  }
};

// Clears the words of a flat mask that start in the span. The whole block calls it.
HIPSORT_DEVICE void clearBits(uint32_t* mask, const TileSpan& span) {
  for (size_t word = maskWords(span.first) + threadIdx.x; word < maskWords(span.end);
       word += kSpanThreads) {
    mask[word] = 0;
  }
}

// An array with the order of its keys.
template <class Key>
struct KeyArray {
  const Key* data;
  KeyOrder<Key> order;

  HIPSORT_DEVICE void read(Word<Key> (&keys)[kSpanPer], const TileShare& share) const {
    share.read(keys, data);
    encode(keys);
  }

  // One key for each thread, from a pseudo-random place. Every block draws the same sample.
  HIPSORT_DEVICE Word<Key> sample(size_t length) const {
    uint32_t draw = (threadIdx.x + 1) * 0x9E3779B1U;
    draw = (draw ^ draw >> 15) * 0x85EBCA77U;
    draw = (draw ^ draw >> 13) * 0xC2B2AE3DU;
    return order.encode(data[draw * lesser<uint64_t>(length, UINT32_MAX) >> 32]);
  }

  template <unsigned kCount>
  HIPSORT_DEVICE void encode(Word<Key> (&keys)[kCount]) const {
    if (order.floatMask == 0) {
#pragma unroll
      for (Word<Key>& key : keys) key ^= order.flip;
    } else {
#pragma unroll
      for (Word<Key>& key : keys) key = order.encode(static_cast<Key>(key));
    }
  }
};

}  // namespace hipsort::gpu
