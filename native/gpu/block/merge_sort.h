// Sorts items that a group of threads holds in registers: a network in each thread, then merges
// through shared memory.
#pragma once

#include "core/portable.h"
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

template <unsigned kStep = 0, class T, unsigned kSize>
HIPSORT_DEVICE void sortInThread(T (&items)[kSize]) {
  constexpr Network<kSize> kNetwork;
  if constexpr (kStep < kNetwork.steps) {
    constexpr unsigned kLow = kNetwork.low[kStep];
    constexpr unsigned kHigh = kNetwork.high[kStep];
    const T a = items[kLow];
    const T b = items[kHigh];
    const bool swapped = b < a;
    items[kLow] = pick(swapped, b, a);
    items[kHigh] = pick(swapped, a, b);
    sortInThread<kStep + 1>(items);
  }
}

template <class T>
HIPSORT_DEVICE T readIf(bool exists, const T* item) {
  T result = T::last();
  if (exists) result = *item;
  return result;
}

// Takes the kPer items that follow the first `skipped` in the merge of the sorted runs
// [begin, middle) and [middle, end).
template <class T, unsigned kPer>
HIPSORT_DEVICE void mergeInto(T (&items)[kPer], const T* runs, uint32_t begin, uint32_t middle,
                              uint32_t end, uint32_t skipped) {
  uint32_t low = begin + skipped - lesser(skipped, end - middle);
  uint32_t high = lesser(begin + skipped, middle);
  const uint32_t diagonal = begin + middle + skipped;
  while (low < high) {
    const uint32_t probe = (low + high) / 2;
    if (runs[probe] < runs[diagonal - 1 - probe]) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  uint32_t left = low;
  uint32_t right = diagonal - low;
  T a = readIf(left < middle, runs + left);
  T b = readIf(right < end, runs + right);
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) {
    const bool takeRight = b < a;
    items[i] = pick(takeRight, b, a);
    if (i + 1 == kPer) break;
    left += takeRight ? 0 : 1;
    right += takeRight ? 1 : 0;
    const bool more = takeRight ? right < end : left < middle;
    const T next = readIf(more, runs + (takeRight ? right : left));
    a = pick(takeRight, a, next);
    b = pick(takeRight, next, b);
  }
}

// Leaves the items of a group of `threads` threads in order in `sorted`, which all of the block may
// then read. The whole block calls this, with one `threads`; a `thread` at or past it takes no
// part. An odd kPer keeps the threads' stores on different banks.
template <class T, unsigned kPer>
HIPSORT_DEVICE void sortInBlock(T (&items)[kPer], T* sorted, uint32_t thread, uint32_t threads) {
  bool changed = thread < threads;
  if (changed) sortInThread(items);
  for (uint32_t run = 1;; run *= 2) {
    if (changed) {
#pragma unroll
      for (unsigned i = 0; i < kPer; ++i) sorted[thread * kPer + i] = items[i];
    }
    __syncthreads();
    if (run >= threads) return;
    const uint32_t first = thread & ~(2 * run - 1);
    changed = thread < threads && first + run < threads;
    if (changed) {
      mergeInto(items, sorted, first * kPer, (first + run) * kPer,
                lesser(first + 2 * run, threads) * kPer, (thread - first) * kPer);
    }
    __syncthreads();
  }
}

}  // namespace hipsort::gpu
