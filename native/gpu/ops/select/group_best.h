// One level of a selection tree: the best key of each group of the level below.
#pragma once

#include "common/key_order.h"
#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

template <class Key>
struct TreeLevel {
  const Key* data;
  size_t stride;
  uint32_t width;
  KeyOrder<Key> order;
  const int32_t* lengths;
};

// Reads `below` once. A group past the end of a row gets the last possible key.
template <class Key>
struct GroupBest {
  TreeLevel<Key> below;
  size_t rows;
  unsigned groupKeys;
  Key* best;
  size_t bestStride;
  uint32_t groups;  // Per row.

  void enqueue(Queue& queue) const;
};

}  // namespace hipsort::gpu
