// The two steps with which an ordinary sort handles elements that don't count: they are given a
// value that sorts last, or are moved to the end afterwards.
#pragma once

#include "common/key_order.h"
#include "ops/mask.h"
#include "ops/segments.h"

namespace hipsort {

// The bits of a value that nothing follows in this order.
constexpr uint64_t lastInOrder(DType dtype, Order order) {
  const bool endsInNan =
      infoOf(dtype).kind == NumberKind::Float && (!order.descending || order.nanLast);
  return endsInNan ? infoOf(dtype).quietNanBits : extremeBits(dtype, order.descending);
}

// A copy, with a filler for each element whose bit is clear.
struct FillMasked {
  const void* data;  // Null stands for zeros.
  size_t elementBytes;
  size_t length;
  const uint32_t* mask;
  void* filled;
  uint64_t filler;
  const int32_t* fillerAt = nullptr;  // If given, and not -1, the filler is the element there.

  template <class Key>
  HIPSORT_PORTABLE Key fillValue() const {
    const bool isElement = fillerAt != nullptr && *fillerAt >= 0;
    return isElement ? static_cast<const Key*>(data)[*fillerAt] : static_cast<Key>(filler);
  }
};

// One side of a stable partition of each segment: the elements whose bit is set, which go first, or
// else the others. The second side also copies what lies outside the segments.
struct PartitionByMask {
  Segments input;  // Without data, its elements are their own indices, as argsort counts them.
  IndexedMask mask;
  bool movesSet;
  void* partitioned;

  template <class Key>
  HIPSORT_ALWAYS_INLINE Key elementAt(size_t position, size_t segmentFirst) const {
    if (input.data != nullptr) return static_cast<const Key*>(input.data)[position];
    return static_cast<Key>(position - (input.offsets != nullptr ? 0 : segmentFirst));
  }

  // Where this side's next element goes, from `position` on in the segment from `first` to `end`.
  HIPSORT_ALWAYS_INLINE size_t placeOf(size_t position, size_t first, size_t end) const {
    return movesSet ? first + mask.count(first, position) : position + mask.count(position, end);
  }
};

}  // namespace hipsort
