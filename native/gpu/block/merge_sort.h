// Sorts items that a group of threads holds in registers: a network in each thread, then merges
// through shared memory.
#pragma once

#include "common/portable.h"
#include "gpu/block/item.h"

namespace hipsort::gpu {

// Batcher's odd-even merge network, for any size up to 16.
template <unsigned kSize>
struct Network {
  unsigned steps = 0;
  unsigned low[64]{};
  unsigned high[64]{};

  HIPSORT_PORTABLE constexpr Network() {
    for (unsigned run = 1; run < kSize; run *= 2) {
      for (unsigned gap = run; gap > 0; gap /= 2) {
        for (unsigned i = gap % run; i + gap < kSize; ++i) {
          const bool startsPair = (i - gap % run) / gap % 2 == 0;
          if (!startsPair || i / (2 * run) != (i + gap) / (2 * run)) continue;
          low[steps] = i;
          high[steps++] = i + gap;
        }
      }
    }
  }
};

template <class T>
HIPSORT_DEVICE void putInOrder(T& low, T& high) {
  const T a = low;
  const T b = high;
  const bool swapped = b < a;
  low = pick(swapped, b, a);
  high = pick(swapped, a, b);
}

template <unsigned kStep = 0, class T, unsigned kSize>
HIPSORT_DEVICE void sortInThread(T (&items)[kSize]) {
  constexpr Network<kSize> kNetwork;
  if constexpr (kStep < kNetwork.steps) {
    constexpr unsigned kLow = kNetwork.low[kStep];
    constexpr unsigned kHigh = kNetwork.high[kStep];
    putInOrder(items[kLow], items[kHigh]);
    sortInThread<kStep + 1>(items);
  }
}

// Takes the kPer least items after the first `skipped`, from `size` items that rise up to `middle`
// and then fall. The merge works inwards from both ends, so each run is the other's sentinel.
template <class T, unsigned kPer>
HIPSORT_DEVICE void mergeInto(T (&items)[kPer], const T* runs, uint32_t middle, uint32_t size,
                              uint32_t skipped) {
  const uint32_t remaining = size - skipped;
  uint32_t left = skipped - lesser(skipped, size - middle);
  for (uint32_t high = lesser(skipped, middle); left < high;) {
    const uint32_t probe = (left + high) / 2;
    if (runs[probe] < runs[probe + remaining]) {
      left = probe + 1;
    } else {
      high = probe;
    }
  }
  T fresh = runs[left];
  T waiting = runs[left + remaining - 1];
  bool freshIsLeft = true;
#pragma unroll
  for (unsigned i = 0; i + 1 < kPer; ++i) {
    const bool swapped = waiting < fresh;
    items[i] = pick(swapped, waiting, fresh);
    waiting = pick(swapped, fresh, waiting);
    freshIsLeft = freshIsLeft != swapped;
    left += freshIsLeft ? 1 : 0;
    fresh = runs[freshIsLeft ? left : left + remaining - 2 - i];
  }
  items[kPer - 1] = pick(waiting < fresh, waiting, fresh);
}

// Leaves the items of a group of `threads` threads in order in `sorted`, which all of the block may
// then read. The whole block calls this; a `thread` at or past `threads` takes no
// part. Groups may differ in size, up to `mostThreads`. An odd kPer keeps the threads' stores on
// different banks.
template <class T, unsigned kPer>
HIPSORT_DEVICE void mergeSort(T (&items)[kPer], T* sorted, uint32_t thread, uint32_t threads,
                              uint32_t mostThreads) {
  if (thread < threads) sortInThread(items);
  for (uint32_t run = 1;; run *= 2) {
    const uint32_t first = thread & ~(2 * run - 1);
    const uint32_t middle = first + run;
    const uint32_t end = lesser(middle + run, threads);
    if (thread < threads) {
      const bool falling = thread >= middle;
      T* const to = sorted + (falling ? (middle + end - thread) * kPer - 1 : thread * kPer);
      const int step = falling ? -1 : 1;
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) to[step * static_cast<int>(i)] = items[i];
    }
    __syncthreads();
    if (run >= mostThreads) return;
    if (thread < threads && middle < threads) {
      mergeInto(items, sorted + first * kPer, run * kPer, (end - first) * kPer,
                (thread - first) * kPer);
    }
    __syncthreads();
  }
}

template <class T, unsigned kPer>
HIPSORT_DEVICE void mergeSort(T (&items)[kPer], T* sorted, uint32_t thread, uint32_t threads) {
  mergeSort(items, sorted, thread, threads, threads);
}

}  // namespace hipsort::gpu
