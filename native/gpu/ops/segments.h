// Finds the segment that an element belongs to. Bad offsets give wrong answers, but none that leads
// outside an array; checkOffsets reports them.
#pragma once

#include "gpu/block/item.h"
#include "gpu/runtime/queue.h"
#include "ops/segments.h"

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

  HIPSORT_DEVICE Part around(size_t position) const {
    if (segments.offsets != nullptr) return search(position, 0, segments.count + 1);
    return row(position / segments.longest);
  }

  // The same where it is known to be from `least` to number `most`, and under 2^32 elements on.
  HIPSORT_DEVICE Part around(size_t position, const Part& least, size_t most) const {
    if (position < least.end) return least;
    if (segments.offsets != nullptr) return search(position, least.number, most);
    return row(least.number - 1 +
               static_cast<uint32_t>(position - least.first) /
                   static_cast<uint32_t>(segments.longest));
  }

  // The next part that isn't empty. There must be an element behind `part`.
  HIPSORT_DEVICE Part after(const Part& part, size_t most) const {
    const size_t end = part.number < segments.count ? boundary(part.number + 1) : 0;
    return end > part.end ? Part{part.number + 1, part.end, end}
                          : search(part.end, part.number, most);
  }

 private:
  HIPSORT_DEVICE Part row(size_t number) const {
    return {number + 1, number * segments.longest, (number + 1) * segments.longest};
  }

  HIPSORT_DEVICE Part search(size_t position, size_t least, size_t most) const {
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
};

void checkOffsets(Queue& queue, const Segments& segments);

}  // namespace hipsort::gpu
