// Merges sorted lists that lie end to end and fit the cache, two at a time. Ties go to the earlier.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

namespace hipsort {

// It works from both ends without a branch, so that the two chains of loads overlap.
template <class Item>
void mergeTwoLists(const Item* a, const Item* b, const Item* bEnd, Item* to) {
  const Item* aEnd = b;
  Item* toEnd = to + (bEnd - a);
  while (const auto steps = std::min(aEnd - a, bEnd - b) / 2) {
    for (ptrdiff_t step = 0; step < steps; ++step) {
      const bool bFirst = *b < *a;
      *to++ = *(bFirst ? b : a);
      a += !bFirst;
      b += bFirst;
      const bool aLast = bEnd[-1] < aEnd[-1];
      *--toEnd = (aLast ? aEnd : bEnd)[-1];
      aEnd -= aLast;
      bEnd -= !aLast;
    }
  }
  std::merge(a, aEnd, b, bEnd, to);
}

// `ends` says where each list ends, and is used up. Gives whichever buffer holds the result.
template <class Item>
const Item* mergeLists(Item* items, Item* spare, std::span<size_t> ends) {
  for (; ends.size() > 1; ends = ends.first((ends.size() + 1) / 2)) {
    for (size_t i = 0, first = 0; i < ends.size(); i += 2) {
      const size_t end = ends[std::min(i + 1, ends.size() - 1)];
      mergeTwoLists(items + first, items + ends[i], items + end, spare + first);
      first = ends[i / 2] = end;
    }
    std::swap(items, spare);
  }
  return items;
}

}  // namespace hipsort
