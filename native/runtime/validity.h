// Which elements of an allocation are valid: neither null nor padding. The bitmaps are on the
// device, and the host knows which byte ranges have one. So a fully valid array needs no bitmap,
// and overwriting a range only drops its entry on the host.
#pragma once

#include <memory>

#include "runtime/range_map.h"

namespace hipsort {

struct Allocation;

// A bitmap is immutable once written, so any number of arrays can share it.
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
  Bitmap valid;               // Clear for nulls and padding. Without nulls, it is `present`.
  Bitmap present;             // Clear for padding.
  size_t origin = 0;          // The byte offset of the element that the first bits are for.
  bool ownedByGraph = false;  // Not immutable: each launch rewrites the bitmaps.
  bool endsAtCount = false;   // It is a result's own padding, which fit() cuts off.

  MayHold mayHold() const { return {valid != present, present.allocation != nullptr}; }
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
