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

// The most elements that a thread takes of a tile. A run's length is odd, so that the threads' runs
// in shared memory start on different banks.
inline constexpr unsigned kRunElements = 15;
inline constexpr unsigned kReduceTile = kReduceThreads * kRunElements;

// Calls visit(i) for each i below a run's length, unrolled.
template <class Visit>
HIPSORT_DEVICE void forEachOfRun(unsigned length, const Visit& visit) {
#pragma unroll
  for (unsigned i = 0; i < kRunElements; ++i) {
    if (i % 4 == 3 && i == length) break;
    visit(i);
  }
}

struct IndexRange {
  size_t first;
  size_t end;
};

// The parts around a span's first and last elements.
struct EdgeParts {
  Part head;
  Part tail;
};

template <class Reducer>
struct EvenShare {
  using Bits = typename Reducer::Bits;
  using Partial = typename Reducer::Partial;

  Reducer reducer;
  Parts parts;
  IndexedMask valid;
  unsigned runLength;  // 3, 7, 11 or 15.
  size_t size;
  size_t count;
  bool hasEdges;   // A segment may reach from one span into the next.
  Partial* tails;  // Of the part that goes on into the next span.
  Partial* heads;  // Of the part that came in and ends here. Null if they aren't wanted.

  static EvenShare of(Reducer reducer, const Segments& segments, IndexedMask valid,
                      const Hardware& hardware) {
    constexpr size_t kMostTiles = (size_t{1} << 31) / kReduceTile;
    // Short runs finish sooner, as long as the GPU has room for their blocks and rows stay whole.
    const size_t row = segments.offsets == nullptr ? segments.longest : segments.length;
    const size_t rowTiles =
        segments.offsets == nullptr && segments.count >= hardware.computeUnits ? 2 : 1;
    const size_t wholeRow = row <= rowTiles * kReduceTile ? row : 0;
    const size_t wanted = std::max(segments.length / (2 * hardware.computeUnits), wholeRow);
    const unsigned run =
        std::min<size_t>(ceilDiv<size_t>(wanted, kReduceThreads) | 3, kRunElements);
    const size_t tiles = ceilDiv<size_t>(segments.length, run * kReduceThreads);
    const size_t each =
        std::clamp<size_t>(ceilDiv<size_t>(tiles, 24 * hardware.computeUnits), 1, kMostTiles);
    size_t size = each * run * kReduceThreads;
    if (segments.offsets == nullptr && row <= rowTiles * size)
      size = std::max<size_t>(size / segments.longest, 1) * segments.longest;
    const size_t count = ceilDiv(segments.length, size);
    const bool hasEdges = count > 1 && (segments.offsets != nullptr || size % row != 0);
    return {reducer, {segments}, valid, run, size, count, hasEdges, nullptr, nullptr};
  }

  // The second kernel's. Its blocks after the spans check the offsets.
  Grid grid() const { return {count + offsetCheckBlocks(parts.segments), kReduceThreads}; }

  // The first kernel has waited for the input already, so the second needs to wait only for the
  // edges' partials, and can start on its tiles meanwhile.
  HIPSORT_DEVICE void awaitInput() const {
    if (!hasEdges) vendor::awaitPreviousKernel();
  }

  HIPSORT_DEVICE const Bits* data() const { return static_cast<const Bits*>(parts.segments.data); }

  HIPSORT_DEVICE uint32_t tileSize() const { return runLength * kReduceThreads; }

  HIPSORT_DEVICE IndexRange rangeOf(size_t span) const {
    return {span * size, lesser((span + 1) * size, parts.segments.length)};
  }

  // Each subgroup probes 32 offsets a step, since a step takes as long as memory does to answer.
  HIPSORT_DEVICE EdgeParts edgesOf(IndexRange span) const {
    if (parts.segments.offsets == nullptr) {
      const Part head =
          parts.segments.count == 1 ? Part{1, 0, parts.segments.length} : parts.around(span.first);
      return {head, span.end <= head.end ? head : parts.around(span.end - 1)};
    }
    const auto last = static_cast<uint32_t>(parts.segments.count);
    uint32_t head = 0;
    uint32_t tail = 0;
    for (uint32_t unknown = last + 1; unknown > 0;) {
      const uint32_t step = ceilDiv(unknown, kSubgroupLanes);
      const uint32_t ahead = (threadIdx.x % kSubgroupLanes + 1) * step - 1;
      const size_t atHead = parts.boundary(lesser(head + ahead, last));
      const size_t atTail = parts.boundary(lesser(tail + ahead, last));
      head += step * __popc(vendor::subgroupBallot(head + ahead <= last && atHead <= span.first));
      tail += step * __popc(vendor::subgroupBallot(tail + ahead <= last && atTail < span.end));
      unknown = step - 1;
    }
    return {parts.search(span.first, head, head), parts.search(span.end - 1, tail, tail)};
  }

  // Indices count from a row's start, but with offsets from the array's.
  HIPSORT_DEVICE uint32_t indexOf(size_t position, const Part& part) const {
    return static_cast<uint32_t>(position - (parts.segments.offsets != nullptr ? 0 : part.first));
  }

  // What the spans before this one hold of `part`. The whole block calls it.
  HIPSORT_DEVICE Partial carriedInto(size_t span, const Part& part) const {
    vendor::awaitPreviousKernel();
    Partial partial = Reducer::none();
    if (part.first >= span * size) return partial;
    const auto spans = static_cast<uint32_t>(part.first == 0 ? span : span - part.first / size);
    Team{kReduceThreads}.forEach<kElementLoads>(
        vendor::keptInRegisters(tails + (span - spans)), spans,
        [&](Partial tail, uint32_t /*number*/) { partial = Reducer::join(partial, tail); });
    return joinBlock<Reducer>(partial);
  }
};

template <class Reducer>
__global__ void __launch_bounds__(kReduceThreads)
    reduceEdgesKernel(Launch launch, EvenShare<Reducer> spans, size_t lastSpan) {
  // Backwards, so that the cache ends up with what the second kernel reads first.
  const size_t number = lastSpan - launch.block();
  const IndexRange span = spans.rangeOf(number);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  const auto [head, tail] = spans.edgesOf(span);
#pragma unroll 1
  for (int isHead = 0; isHead < (spans.heads != nullptr ? 2 : 1); ++isHead) {
    const Part part = {isHead != 0 ? head.number : tail.number,
                       isHead != 0 ? head.first : tail.first, isHead != 0 ? head.end : tail.end};
    const bool goesOn = part.end > span.end;
    if (isHead != 0 ? part.first == span.first || goesOn : !goesOn) continue;
    const size_t first = greater(part.first, span.first);
    const auto count = static_cast<uint32_t>(lesser(part.end, span.end) - first);
    const ElementRange<Reducer> range{spans.reducer, spans.data(), spans.valid.words,
                                      first,         count,        spans.indexOf(first, part)};
    const auto partial = joinBlock<Reducer>(range.reduceVectors({kReduceThreads}));
    if (threadIdx.x == 0) (isHead != 0 ? spans.heads : spans.tails)[number] = partial;
  }
}

// A tile on its way to shared memory, where each thread can read its own run.
template <class Bits>
struct LoadedTile {
  unsigned runLength;
  Bits loaded[kRunElements] = {};

  HIPSORT_DEVICE LoadedTile(const Bits* data, uint32_t count, unsigned runLength)
      : runLength(runLength) {
    data += threadIdx.x;
    forEachOfRun(runLength, [&](unsigned i) {
      if (i * kReduceThreads + threadIdx.x < count) loaded[i] = data[i * kReduceThreads];
    });
  }

  // The whole block calls it.
  template <class Slot>
  HIPSORT_DEVICE void stage(Slot* staged) const {
    __syncthreads();
    forEachOfRun(runLength,
                 [&](unsigned i) { staged[i * kReduceThreads + threadIdx.x] = loaded[i]; });
    __syncthreads();
  }
};

// One thread's elements of a tile.
struct ThreadRun {
  const Parts& parts;
  size_t tileFirst;
  uint32_t first;  // These two count from the tile's start.
  uint32_t end;
  size_t lastPart;  // Of the span.
  Part firstPart;

  HIPSORT_DEVICE ThreadRun(const Parts& parts, IndexRange tile, unsigned length,
                           const Part& leastPart, size_t lastPart)
      : parts(parts),
        tileFirst(tile.first),
        first(threadIdx.x * length),
        end(lesser(first + length, static_cast<uint32_t>(tile.end - tile.first))),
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
