// Scans and reductions cut the flat array into spans of equal size, whatever its segments, and give
// each to a block. One kernel reduces each span's edges, where segments reach into its neighbours.
// A second joins those up, and walks the rest tile by tile. No block ever waits for another.
#pragma once

#include <algorithm>

#include "gpu/ops/reducers.h"
#include "gpu/ops/segments.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

// Odd, so that the threads' runs in shared memory start on different banks.
inline constexpr unsigned kRunElements = 15;
inline constexpr unsigned kReduceTile = kReduceThreads * kRunElements;

struct IndexRange {
  size_t first;
  size_t end;
};

template <class Reducer>
struct EvenShare {
  using Bits = typename Reducer::Bits;
  using Partial = typename Reducer::Partial;

  Reducer reducer;
  Parts parts;
  IndexedMask valid;
  size_t size;
  size_t count;
  Partial* tails;  // Of the part that goes on into the next span.
  Partial* heads;  // Of the part that came in and ends here. Null if they aren't wanted.

  static EvenShare of(Reducer reducer, const Segments& segments, IndexedMask valid,
                      const Hardware& hardware) {
    constexpr size_t kMostTiles = (size_t{1} << 31) / kReduceTile;
    const size_t tiles = ceilDiv<size_t>(segments.length, kReduceTile);
    const size_t each =
        std::clamp<size_t>(ceilDiv<size_t>(tiles, 24 * hardware.computeUnits), 1, kMostTiles);
    return {reducer, {segments}, valid, each * kReduceTile, ceilDiv(tiles, each), nullptr, nullptr};
  }

  HIPSORT_DEVICE const Bits* data() const { return static_cast<const Bits*>(parts.segments.data); }

  HIPSORT_DEVICE IndexRange rangeOf(size_t span) const {
    return {span * size, lesser((span + 1) * size, parts.segments.length)};
  }

  // Indices count from a row's start, but with offsets from the array's.
  HIPSORT_DEVICE uint32_t indexOf(size_t position, const Part& part) const {
    return static_cast<uint32_t>(position - (parts.segments.offsets != nullptr ? 0 : part.first));
  }

  // What the spans before this one hold of `part`. The whole block calls it.
  HIPSORT_DEVICE Partial carriedInto(size_t span, const Part& part) const {
    Partial partial = Reducer::none();
    if (part.first >= span * size) return partial;
#pragma unroll 4
    for (size_t before = part.first / size + threadIdx.x; before < span; before += kReduceThreads) {
      partial = Reducer::join(partial, tails[before]);
    }
    return joinBlock<Reducer>(partial);
  }
};

template <class Reducer>
__global__ void __launch_bounds__(kReduceThreads)
    reduceEdgesKernel(Launch launch, EvenShare<Reducer> spans) {
  const IndexRange span = spans.rangeOf(launch.block());
  vendor::awaitPreviousKernel();
#pragma unroll 1
  for (int isHead = 0; isHead < (spans.heads != nullptr ? 2 : 1); ++isHead) {
    const Part part = spans.parts.around(isHead != 0 ? span.first : span.end - 1);
    const bool goesOn = part.end > span.end;
    if (isHead != 0 ? part.first == span.first || goesOn : !goesOn) continue;
    const size_t first = greater(part.first, span.first);
    const auto count = static_cast<uint32_t>(lesser(part.end, span.end) - first);
    const auto partial = reduceRange(spans.reducer, spans.data(), spans.valid.words, first, count,
                                     spans.indexOf(first, part));
    if (threadIdx.x == 0) (isHead != 0 ? spans.heads : spans.tails)[launch.block()] = partial;
  }
}

// The whole block copies a tile to shared memory, where each thread can read its own run.
template <class Slot, class Bits>
HIPSORT_DEVICE void stageTile(Slot* staged, const Bits* data, uint32_t count) {
  Bits loaded[kRunElements];
#pragma unroll
  for (unsigned i = 0; i < kRunElements; ++i) {
    loaded[i] = data[lesser(i * kReduceThreads + threadIdx.x, count - 1)];
  }
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < kRunElements; ++i) staged[i * kReduceThreads + threadIdx.x] = loaded[i];
  __syncthreads();
}

// One thread's elements of a tile.
struct ThreadRun {
  const Parts& parts;
  size_t tileFirst;
  uint32_t first;  // These two count from the tile's start.
  uint32_t end;
  size_t lastPart;  // Of the span.
  Part firstPart;

  HIPSORT_DEVICE ThreadRun(const Parts& parts, IndexRange tile, const Part& leastPart,
                           size_t lastPart)
      : parts(parts),
        tileFirst(tile.first),
        first(threadIdx.x * kRunElements),
        end(lesser(first + kRunElements, static_cast<uint32_t>(tile.end - tile.first))),
        lastPart(lastPart),
        firstPart(parts.around(lesser(tile.first + first, tile.end - 1), leastPart, lastPart)) {}

  // A mask's bit for each of these elements.
  HIPSORT_DEVICE uint32_t bitsIn(const uint32_t* mask) const {
    return mask != nullptr && first < end ? bitsAt(mask, tileFirst + first, end - first) : ~0U;
  }

  // Calls visit(part, from, to, closes) for the slots that the run has of each part.
  template <class Visit>
  HIPSORT_DEVICE void forEachPart(const Visit& visit) const {
    Part part = firstPart;
    for (uint32_t from = first; from < end; part = parts.after(part, lastPart)) {
      const bool closes = part.end - tileFirst <= end;
      const uint32_t to = closes ? static_cast<uint32_t>(part.end - tileFirst) : end;
      visit(part, from, to, closes);
      if (to == end) return;
      from = to;
    }
  }
};

}  // namespace hipsort::gpu
