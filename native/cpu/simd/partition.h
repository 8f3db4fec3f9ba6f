// Partitions in place, a vector at a time. Counts alone decide where it reads and writes, so it
// stays in bounds even if another thread changes the data.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

// Choosing an end to read from is a coin toss for the branch predictor, so it is done once a block.
template <class T>
inline constexpr size_t kBlockVectors = sizeof(T) == 8 && kLanes<T> == 4 ? 12 : 8;

// A span up to this size is taken to be in the cache already.
inline constexpr size_t kCachedBytes = size_t{1} << 19;

// Fills a gap from both ends. Each store is a whole vector, and what spills over is overwritten.
template <class T>
struct Gap {
  T* lower;
  T* upper;
  Vec<T> pivot;

  HIPSORT_INLINE void put(Vec<T> ordinals, size_t count = kLanes<T>) {
    unsigned above = greaterBits(ordinals, pivot);
    if (count != kLanes<T>) above &= (1U << count) - 1;
    const Vec<T> split = splitLanes(ordinals, above);
    store(lower, split);
    store(upper - kLanes<T>, split);
    upper -= countBits(above);
    lower += count - countBits(above);
  }
};

template <class T>
size_t partitionShort(T* data, size_t count, T pivot) {
  size_t lower = 0;
  for (size_t i = 0; i < count; ++i) {
    const T ordinal = data[i];
    data[i] = data[lower];
    data[lower] = ordinal;
    lower += ordinal <= pivot ? 1 : 0;
  }
  return lower;
}

// Data that is nearly sorted has most of both ends in place already. Leaves two blocks or more.
template <class T>
HIPSORT_INLINE void skipSettledEnds(Gap<T>& gap) {
  constexpr ptrdiff_t kBlock = kBlockVectors<T> * kLanes<T>;
  const auto allHave = [&](const T* block, unsigned bits) {
    unsigned differing = 0;
    unroll<kBlockVectors<T>>([&](size_t i) {
      differing |= greaterBits(load<Vec<T>>(block + i * kLanes<T>), gap.pivot) ^ bits;
    });
    return differing == 0;
  };
  while (gap.upper - gap.lower >= 3 * kBlock && allHave(gap.lower, 0)) gap.lower += kBlock;
  while (gap.upper - gap.lower >= 3 * kBlock && allHave(gap.upper - kBlock, (1U << kLanes<T>)-1)) {
    gap.upper -= kBlock;
  }
}

template <class T>
HIPSORT_INLINE void fetchBlock(const T* block) {
  constexpr size_t kLine = kWidestVectorBytes / sizeof(T);
  unroll<kBlockVectors<T> * kLanes<T> / kLine>(
      [&](size_t i) HIPSORT_INLINE_LAMBDA { __builtin_prefetch(block + i * kLine); });
}

template <class T>
size_t partition(T* data, size_t count, T pivot) {
  using V = Vec<T>;
  constexpr size_t kStep = kLanes<T>;
  constexpr size_t kBlock = kBlockVectors<T> * kStep;
  if (count < 2 * kBlock) return partitionShort(data, count, pivot);

  Gap<T> gap = {data, data + count, splat<V>(pivot)};
  if (count > 8 * kBlock) skipSettledEnds(gap);

  // Setting a block from each end aside makes the room to write in.
  V held[3 * kBlockVectors<T>];
  const auto copyBlock = [](V* to, const T* from) HIPSORT_INLINE_LAMBDA {
    unroll<kBlockVectors<T>>([&](size_t i) { to[i] = load<V>(from + i * kStep); });
  };
  constexpr size_t kFetchAhead = kFetchAheadBytes / sizeof(T);
  const bool cached = count * sizeof(T) <= kCachedBytes;
  const T* unreadBegin = gap.lower + kBlock;
  const T* unreadEnd = gap.upper - kBlock;
  copyBlock(held, gap.lower);
  copyBlock(held + kBlockVectors<T>, unreadEnd);

  while (static_cast<size_t>(unreadEnd - unreadBegin) >= kBlock) {
    V block[kBlockVectors<T>];
    if (static_cast<size_t>(unreadBegin - gap.lower) < kBlock) {
      copyBlock(block, unreadBegin);
      unreadBegin += kBlock;
      if (!cached) fetchBlock(unreadBegin + kFetchAhead);
    } else {
      unreadEnd -= kBlock;
      copyBlock(block, unreadEnd);
      if (!cached) fetchBlock(unreadEnd - kFetchAhead);
    }
    unroll<kBlockVectors<T>>([&](size_t i) HIPSORT_INLINE_LAMBDA { gap.put(block[i]); });
  }

  // The odd lanes go first: the last vector must find a gap of exactly its own size.
  const auto rest = static_cast<size_t>(unreadEnd - unreadBegin);
  copyBlock(held + 2 * kBlockVectors<T>, unreadBegin);
  const size_t wholeVectors = 2 * kBlockVectors<T> + rest / kStep;
  gap.put(held[wholeVectors], rest % kStep);
  for (size_t i = 0; i < wholeVectors; ++i) gap.put(held[i]);
  return gap.lower - data;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
