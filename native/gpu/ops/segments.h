// For the kernels that find their segments through `Parts`.
#pragma once

#include "gpu/block/elementwise.h"
#include "ops/parts.h"

namespace hipsort::gpu {

// Narrows the search to the parts of one block of forEachElement().
class BlockParts {
 public:
  HIPSORT_DEVICE BlockParts(Launch launch, const Segments& segments) : parts_{segments} {
    constexpr size_t kPerBlock = size_t{kElementwiseThreads} * kElementsPerThread;
    const size_t first = launch.block() * kPerBlock;
    const size_t last = lesser(first + kPerBlock, segments.length) - 1;
    head_ = parts_.around(first);
    last_ = last < head_.end ? head_.number : parts_.around(last).number;
  }

  HIPSORT_DEVICE Part around(size_t position) const {
    return parts_.around(position, head_, last_);
  }
  HIPSORT_DEVICE bool isSegment(const Part& part) const { return parts_.isSegment(part); }

 private:
  Parts parts_;
  Part head_;
  size_t last_;
};

inline size_t offsetCheckBlocks(const Segments& segments) {
  return segments.offsets != nullptr ? elementwiseGrid(segments.count + 1).blocks : 0;
}

// The work of one of those blocks. It calls onEmpty(segment) for each that has no elements.
template <class OnEmpty>
HIPSORT_DEVICE void checkOffsetsOfBlock(size_t block, const Segments& segments,
                                        const OnEmpty& onEmpty) {
  forEachElement(
      Launch{block - blockIdx.x}, segments.count + 1, [&](size_t i) { return segments.offsets[i]; },
      [&](size_t i, int32_t offset) {
        const bool falls = i > 0 && offset < segments.offsets[i - 1];
        if (falls || static_cast<uint32_t>(offset) > segments.length) {
          *segments.error = errorWordOf(offset);
        }
        if (i > 0 && offset == segments.offsets[i - 1]) onEmpty(i - 1);
      });
}

}  // namespace hipsort::gpu
