// One level of a selection tree: the best key of each group of the level below.
#pragma once

#include "common/key_order.h"
#include "gpu/runtime/queue.h"
#include "ops/mask.h"

namespace hipsort::gpu {

template <class Key>
struct TreeLevel {
  const Key* data;
  size_t stride;
  uint32_t width;
  KeyOrder<Key> order;
  const int32_t* lengths;
  Mask mask;
};

// Reads `below` once. A group in which no element counts gets the last possible key.
template <class Key>
struct GroupBest {
  TreeLevel<Key> below;
  size_t rows;
  unsigned groupKeys;
  Key* best;
  size_t bestStride;
  uint32_t groups;  // Per row.
  Key worstNumber;  // Not encoded, and not NaN.

  void enqueue(Queue& queue) const;
};

}  // namespace hipsort::gpu
