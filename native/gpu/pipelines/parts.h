// Finds the segment that an element belongs to. Bad offsets give wrong answers, but none that leads
// outside an array; checkOffsets reports them.
#pragma once

#include "core/pipelines/operations.h"
#include "gpu/block/item.h"
#include "gpu/queue.h"

namespace hipsort::gpu {

// Part 0 lies before the first segment, part s + 1 is segment s, and the last lies behind them all.
struct Part {
  size_t number;
  size_t first;
  size_t end;
};

struct Parts {
  Segments segments;

  HIPSORT_DEVICE bool isSegment(const Part& part) const { return part.number - 1 < segments.count; }

  HIPSORT_DEVICE size_t boundary(size_t number) const {
    return lesser(segments.boundary(number), segments.length);
  }

  // The part that holds `position`, which is known to be numbered from `least` to `most`.
  HIPSORT_DEVICE Part around(size_t position, size_t least, size_t most) const {
    if (segments.offsets == nullptr) {
      const size_t row = position / segments.longest;
      return {row + 1, row * segments.longest, (row + 1) * segments.longest};
    }
    auto low = static_cast<uint32_t>(least);
    for (auto high = static_cast<uint32_t>(most); low < high;) {
      const uint32_t probe = low + (high - low) / 2;
      if (boundary(probe) <= position) {
        low = probe + 1;
      } else {
        high = probe;
      }
    }
    return {low, low == 0 ? 0 : lesser(boundary(low - 1), position),
            low > segments.count ? segments.length : greater(boundary(low), position + 1)};
  }

  HIPSORT_DEVICE Part around(size_t position) const {
    return around(position, 0, segments.count + 1);
  }

  // The next part that isn't empty. There must be an element behind `part`.
  HIPSORT_DEVICE Part after(const Part& part, size_t most) const {
    const size_t end = part.number < segments.count ? boundary(part.number + 1) : 0;
    if (end > part.end) return {part.number + 1, part.end, end};
    return around(part.end, part.number, most);
  }
};

void checkOffsets(Queue& queue, const Segments& segments);

}  // namespace hipsort::gpu
