// Loads a row's keys into a block's registers, for work that doesn't depend on their positions.
// Each subgroup takes a stretch of the row, and neighbouring lanes load neighbouring vectors, so
// that the loads coalesce.
#pragma once

#include "gpu/block/block_scan.h"
#include "gpu/block/thread_tiles.h"

namespace hipsort::gpu {

template <class Key>
struct MaskedKeys {
  AlignedRow<Key> row;
  KeyOrder<Key> order;
  RowMask mask;

  HIPSORT_DEVICE uint32_t size() const { return row.end - row.begin; }
};

// A masked key has no bit in its tile's `valid`. The row must not be empty.
template <class Key>
class StripedTiles {
  static constexpr unsigned kElements = Vector<Key>::kElements;
  static constexpr unsigned kVectors = kThreadTileKeys / kElements;
  static constexpr uint32_t kStretch = kSubgroupLanes * kThreadTileKeys;

 public:
  explicit HIPSORT_DEVICE StripedTiles(const MaskedKeys<Key>& keys) : keys_(keys) {}

  // The thread's share of the block's keys from position `start` on, which begins a vector. The
  // latest tile stays in registers. Past the row's end, only `valid` is set.
  HIPSORT_DEVICE ThreadTile<Key>& from(uint32_t start) {
    if (start != loaded_) load(start + threadIdx.x / kSubgroupLanes * kStretch);
    loaded_ = start;
    return tile_;
  }

  // Visits each tile that has keys, in one thread of the block.
  template <class Visit>
  HIPSORT_DEVICE void sweep(const Visit& visit) {
    for (uint32_t start = 0; start < keys_.row.end; start += blockDim.x * kThreadTileKeys) {
      const ThreadTile<Key>& tile = from(start);
      if (tile.valid != 0) visit(tile);
    }
  }

 private:
  HIPSORT_DEVICE void load(uint32_t stretch) {
    const AlignedRow<Key>& row = keys_.row;
    tile_.valid = 0;
    if (stretch >= row.end) return;
    const uint32_t first = stretch / kElements + threadIdx.x % kSubgroupLanes;
    Vector<Key> vectors[kVectors];
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) {
      vectors[i] = row.load(lesser(first + i * kSubgroupLanes, row.lastVector()));
    }
    tile_.encode(vectors, keys_.order);
    tile_.valid = kWholeThreadTile;
    if (stretch >= row.begin && stretch + kStretch <= row.end && !keys_.mask.any()) return;
    uint32_t valid = 0;
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) {
      valid |= validIn((first + i * kSubgroupLanes) * kElements) << i * kElements;
    }
    tile_.keepOnly(valid);
  }

  // A bit for each key that counts, of the vector at this position.
  HIPSORT_DEVICE uint32_t validIn(uint32_t position) const {
    const AlignedRow<Key>& row = keys_.row;
    uint32_t valid = (1U << lesser(row.end - lesser(position, row.end), uint32_t{kElements})) - 1;
    if (position == 0) valid &= ~0U << row.begin;
    return keys_.mask.any() ? valid & keys_.mask.bitsFrom(position) : valid;
  }

  MaskedKeys<Key> keys_;
  uint32_t loaded_ = ~0U;
  ThreadTile<Key> tile_;
};

}  // namespace hipsort::gpu
