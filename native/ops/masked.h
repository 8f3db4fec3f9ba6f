// How an ordinary sort handles masked-out elements: they are replaced by a filler that sorts last,
// and a later pass repairs the end of each segment.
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
  const void* data;  // Null stands for zeros, and needs a mask.
  size_t elementBytes;
  size_t length;
  const uint32_t* mask;
  void* filled;
  uint64_t filler;
  // If given, and not -1: the filler is the integer one step from the element there towards
  // `filler`.
  const int32_t* fillerNear = nullptr;
  int step = 0;

  template <class Key>
  HIPSORT_PORTABLE Key fillValue() const {
    const auto last = static_cast<Key>(filler);
    if (fillerNear == nullptr || *fillerNear < 0) return last;
    const Key near = static_cast<const Key*>(data)[*fillerNear];
    return near == last ? last : static_cast<Key>(near + step);
  }
};

// After a sort of filled values, gives the elements that don't count their own bits back: at the
// end of each segment, in the input's order. It also copies what lies outside the segments.
struct RestoreMasked {
  Segments input;
  IndexedMask valid;
  void* sorted;
};

// Where the elements that don't count go, from `position` on in a segment that ends at `end`.
HIPSORT_ALWAYS_INLINE size_t placeOfMasked(IndexedMask valid, size_t position, size_t end) {
  return position + valid.count(position, end);
}

// After an argsort of filled values, some elements that count may tie with the filler. This puts
// those ahead of the elements that don't.
struct SplitLastTie {
  Segments segments;  // Their data isn't read.
  IndexedMask valid;
  IndexedMask tied;
  int32_t* indices;
  uint32_t* heads = nullptr;  // If given, where the runs of the only segment start.

  // One thread calls it, if a split is needed. The elements that don't count become a run.
  HIPSORT_PORTABLE void splitLastRun() const {
    const size_t place = valid.count(0, segments.length);
    if (heads != nullptr && place < segments.length)
      heads[place / kMaskBits] |= 1U << place % kMaskBits;
  }

  HIPSORT_PORTABLE bool isNeeded(size_t first, size_t end) const {
    return tied.count(first, end) > 0;
  }

  // The rest are for a position in the segment from `first` to `end`.
  HIPSORT_PORTABLE size_t placeOfTied(size_t position, size_t first, size_t end) const {
    return first + valid.count(first, end) - tied.count(position, end);
  }

  // Bad offsets, or a mask that another thread changes, must not lead outside.
  HIPSORT_PORTABLE void store(size_t place, size_t position, size_t first) const {
    if (place >= segments.length) return;
    indices[place] = static_cast<int32_t>(position - (segments.offsets != nullptr ? 0 : first));
  }
};

}  // namespace hipsort
