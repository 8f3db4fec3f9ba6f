// One thread reads a short row, and keeps its best keys in order in registers.
#pragma once

#include "gpu/block/thread_tiles.h"

namespace hipsort::gpu {

template <class Key, unsigned kKept>
struct RunningTopK {
  Word<Key> keys[kKept];
  uint32_t positions[kKept]{};
  uint32_t offered = 0;  // Entries from this one on mean nothing.

  template <class Filter>
  HIPSORT_DEVICE RunningTopK(AlignedRow<Key> row, KeyOrder<Key> order, const Filter& filter) {
#pragma unroll
    for (Word<Key>& key : keys) key = ~Word<Key>{0};
    for (uint32_t first = roundUp(row.end, kThreadTileKeys); first > 0;) {
      first -= kThreadTileKeys;
      ThreadTile<Key> tile;
      tile.load(row, order, first);
      filter(tile, first);
      offered += __popc(tile.valid);
#pragma unroll
      for (unsigned step = 1; step <= kThreadTileKeys; ++step) {
        const unsigned i = kThreadTileKeys - step;
        offer(tile.keys[i], first + i, (tile.valid >> i & 1) != 0);
      }
    }
  }

  // The newcomer wins ties, so offer the keys from last to first.
  HIPSORT_DEVICE void offer(Word<Key> key, uint32_t position, bool valid) {
#pragma unroll
    for (unsigned step = 1; step < kKept; ++step) {
      const unsigned i = kKept - step;
      positions[i] = valid && key <= keys[i] ? position : positions[i];
      positions[i] = valid && key <= keys[i - 1] ? positions[i - 1] : positions[i];
      keys[i] = greater(lesser(keys[i], key), keys[i - 1]);
    }
    positions[0] = valid && key <= keys[0] ? position : positions[0];
    keys[0] = lesser(keys[0], key);
  }
};

}  // namespace hipsort::gpu
