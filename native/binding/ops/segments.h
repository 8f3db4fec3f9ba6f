// An input with its `offsets` and `mask` options.
#pragma once

#include <optional>

#include "binding/pipeline.h"

namespace hipsort::binding {

// Resident offsets can't be read yet, and so give `length`.
size_t longestSegment(const View& offsets, size_t length);

// Where a sum of `x` reports that it does not fit. Null for the dtypes whose sums always do.
ErrorWord* overflowWord(CallSite& site, const View& x);

// Each row as a segment.
Segments segmentsOf(const View& x);

// An input, cut into its rows or at checked offsets.
class SegmentedInput {
 public:
  SegmentedInput(const View& x, const std::optional<View>& offsets,
                 const std::optional<View>& mask = std::nullopt);

  const View& view() const { return x_; }
  size_t count() const { return segments_.count; }

  // Call it once the outputs are made, and before the rest: it may queue copies of the options.
  void place(CallSite& site);
  const Segments& segments() const { return segments_; }
  // The elements that count, and that the mask lets through.
  Validity validity(Pipeline& pipeline) const;
  // For results with the same number of entries for each segment. Some segments are padding.
  void padResults(Pipeline& pipeline, const View& results, Validity validity) const;

 private:
  // The offsets from number `first` on, as far as their validity goes.
  View offsetsFrom(size_t first) const;

  // A plan copies all this on every call, so it holds no more views than it must.
  View x_;
  const View* givenOffsets_;  // These two only until place().
  const View* givenMask_;
  Origin offsetsOrigin_{};
  Segments segments_;
  Mask mask_;
};

}  // namespace hipsort::binding
