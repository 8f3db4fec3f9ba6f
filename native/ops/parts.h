// Finds the segment that an element belongs to. Bad offsets give wrong answers, but none that leads
// outside an array.
#pragma once

#include "ops/segments.h"

namespace hipsort {

// Part 0 lies before the first segment, part s + 1 is segment s, and the last lies after them all.
struct Part {
  size_t number;
  size_t first;
  size_t end;
};

struct Parts {
  Segments segments;

  HIPSORT_PORTABLE bool isSegment(const Part& part) const {
    return part.number - 1 < segments.count;
  }

  HIPSORT_PORTABLE size_t boundary(size_t number) const {
    const size_t given = segments.boundary(number);
    return given < segments.length ? given : segments.length;
  }

  HIPSORT_PORTABLE Part around(size_t position) const {
    if (segments.offsets != nullptr) return search(position, 0, segments.count + 1);
    return row(position / segments.longest);
  }

  // The same, where the answer is known to lie from part `least` to part number `most`, and
  // `position` is less than 2^32 elements past the start of `least`.
  HIPSORT_PORTABLE Part around(size_t position, const Part& least, size_t most) const {
    if (position < least.end) return least;
    if (segments.offsets != nullptr) return search(position, least.number, most);
    return row(least.number - 1 +
               static_cast<uint32_t>(position - least.first) /
                   static_cast<uint32_t>(segments.longest));
  }

  // The next part that isn't empty. There must be an element after `part`.
  HIPSORT_PORTABLE Part after(const Part& part, size_t most) const {
    const size_t end = part.number < segments.count ? boundary(part.number + 1) : 0;
    return end > part.end ? Part{part.number + 1, part.end, end}
                          : search(part.end, part.number, most);
  }

  // With offsets: the part around `position`, whose number is from `least` to `most`.
  HIPSORT_PORTABLE Part search(size_t position, size_t least, size_t most) const {
    auto low = static_cast<uint32_t>(least);
    for (auto high = static_cast<uint32_t>(most); low < high;) {
      const uint32_t probe = low + (high - low) / 2;
      if (boundary(probe) <= position) {
        low = probe + 1;
      } else {
        high = probe;
      }
    }
    const size_t first = low == 0 ? 0 : boundary(low - 1);
    const size_t end = low > segments.count ? segments.length : boundary(low);
    return {low, first < position ? first : position, end > position ? end : position + 1};
  }

 private:
  HIPSORT_PORTABLE Part row(size_t number) const {
    return {number + 1, number * segments.longest, (number + 1) * segments.longest};
  }
};

}  // namespace hipsort
