// Finds how a merge of many sorted runs divides at a rank, without merging them.
#pragma once

#include "gpu/block/block_scan.h"

namespace hipsort::gpu {

template <class T>
HIPSORT_DEVICE T greatestItem(T item) {
  const T mirrored = leastItem(T::of(~item.key(), ~item.index()));
  return T::of(~mirrored.key(), ~mirrored.index());
}

// A whole subgroup calls it, each lane for its own run. It gives how many of the `rank` least items
// of all the runs are in that one. Padding is never counted, so the sum may be less.
//
// This is multisequence selection. It takes items in steps that halve from round to round. The last
// item of every taken step is less than that of every other step, so with steps of one the taken
// items are the least.
template <class T>
HIPSORT_DEVICE uint32_t searchMergePath(const T* run, uint32_t count, uint32_t rank) {
  const auto lastOf = [&](uint32_t items) {
    T item = pick(items == 0, T::of(0, 0), T::last());
    if (items > 0 && items <= count) item = run[items - 1];
    return item;
  };
  uint32_t taken = 0;
  T below = T::of(0, 0);  // lastOf(taken)
  T above = T::last();    // lastOf(taken + step)
  for (uint32_t step = 1U << (bitWidth(~subgroupMin(~count)) - 1); step > 0; step /= 2) {
    const T middle = lastOf(taken + step);
    const bool isTaken = middle < greatestItem(below);
    taken += isTaken ? step : 0;
    below = pick(isTaken, middle, below);
    above = pick(isTaken, above, middle);

    // About half of each run's next step lies among the taken items too.
    const uint32_t likely = subgroupSum(taken) + subgroupSum(lesser(step - 1, count - taken)) / 2;
    for (uint32_t reached = likely; reached + step <= rank; reached += step) {
      const T least = leastItem(above);
      if (isPadding(least)) break;
      if (above.index() != least.index()) continue;
      taken += step;
      below = above;
      above = lastOf(taken + step);
    }
    for (uint32_t reached = likely; reached >= rank + step; reached -= step) {
      if (below < greatestItem(below) || taken == 0) continue;
      taken -= step;
      above = below;
      below = lastOf(taken);
    }
  }
  return taken;
}

}  // namespace hipsort::gpu
