// Checks the `offsets` option.
#pragma once

#include <optional>

#include "ops/call_site.h"
#include "ops/segments.h"

namespace hipsort::binding {

// Resident offsets can't be read yet, and so give `length`.
size_t longestSegment(const View& offsets, size_t length);

// Where a sum of `x` reports that it does not fit. Null for the dtypes whose sums always do.
ErrorWord* overflowWord(CallSite& site, const View& x);

// An input, cut into its rows or at checked offsets.
class SegmentedInput {
 public:
  SegmentedInput(const View& x, const std::optional<View>& offsets);

  size_t count() const { return segments_.count; }
  // Call it once the outputs are made: it may queue a copy of the offsets.
  Segments segments(CallSite& site) const;

 private:
  std::optional<View> offsets_;
  Segments segments_;
};

}  // namespace hipsort::binding
