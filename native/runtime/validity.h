// Which elements of an allocation count. The bits are on the device, and the host knows which byte
// ranges have any. So an array in which everything counts costs nothing, and neither does a write
// that makes it so.
#pragma once

#include <memory>

#include "runtime/range_map.h"

namespace hipsort {

struct Allocation;

// Whoever writes a bitmap does so once, so any number of arrays can share it.
struct Bitmap {
  std::shared_ptr<Allocation> allocation;  // Null where every bit is set.
  size_t firstBit = 0;

  bool operator==(const Bitmap&) const = default;
};

// What some elements may include. Only the device knows whether they do.
struct MayHold {
  bool nulls = false;
  bool padding = false;

  bool any() const { return nulls || padding; }
  bool operator==(const MayHold&) const = default;
};

struct StoredValidity {
  Bitmap counts;             // Clear for nulls and padding. Without nulls, it is `present`.
  Bitmap present;            // Clear for padding.
  size_t origin = 0;         // The byte offset of the element that the first bits are for.
  bool isGraphs = false;     // The exception: each launch writes these bitmaps again.
  bool endsAtCount = false;  // It is a result's own padding, which fit() cuts off.

  MayHold mayHold() const { return {counts != present, present.allocation != nullptr}; }
};

using ValidityRanges = RangeMap<StoredValidity>;

inline MayHold mayHold(const ValidityRanges& ranges, size_t begin, size_t end) {
  MayHold all;
  ranges.forEach(begin, end, [&](size_t /*first*/, size_t /*last*/, const StoredValidity& stored) {
    all.nulls |= stored.mayHold().nulls;
    all.padding |= stored.mayHold().padding;
  });
  return all;
}

}  // namespace hipsort
