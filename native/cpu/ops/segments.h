// Checks offsets, and shares segments of any lengths among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ranges>

#include "cpu/runtime/workspace.h"
#include "ops/segments.h"

namespace hipsort::cpu {

inline Chunk segmentOf(const Segments& segments, size_t number) {
  const size_t first = segments.boundary(number);
  return {number, first, segments.boundary(number + 1) - first};
}

// Calls body(first, end) for what lies before the first segment, and after the last.
template <class Body>
void forEachOutside(const Segments& segments, const Body& body) {
  body(size_t{0}, segments.boundary(0));
  body(segments.boundary(segments.count), segments.length);
}

// False, with the error word set, if one is bad.
inline bool copyOffsets(const Segments& segments, int32_t* copy) {
  std::memcpy(copy, segments.offsets, (segments.count + 1) * sizeof(int32_t));
  // A negative offset, or one below its predecessor, is too large as an unsigned number.
  const auto length = static_cast<uint32_t>(segments.length);
  const auto longest = static_cast<uint32_t>(segments.longest);
  const auto isBad = [=](size_t i, uint32_t previous) {
    const auto offset = static_cast<uint32_t>(copy[i]);
    return (offset > length) | (offset - previous > longest);
  };
  uint32_t anyBad = isBad(0, copy[0]);
  // Unlike a search, this is vectorised.
  for (size_t i = 0; i < segments.count; ++i) anyBad |= isBad(i + 1, copy[i]);
  if (anyBad == 0) return true;
  size_t first = 0;
  while (!isBad(first, copy[first > 0 ? first - 1 : 0])) ++first;
  reportError(segments.error, errorWordOf(copy[first]));
  return false;
}

// A task that calls run(segments, scratch) with a checked copy of the offsets, which no other
// thread can change.
template <class Body>
Task segmentedTask(const Segments& input, size_t scratchBytes, Body run) {
  if (input.offsets == nullptr)
    return {scratchBytes, [=](std::byte* scratch) { run(input, scratch); }};
  const size_t offsetBytes = scratchFor<int32_t>(input.count + 1);
  return {offsetBytes + scratchBytes, [=](std::byte* scratch) {
            auto* copy = reinterpret_cast<int32_t*>(scratch);
            Segments checked = input;
            checked.offsets = copy;
            if (copyOffsets(input, copy)) run(checked, scratch + offsetBytes);
          }};
}

// Short segments go to one thread each, in batches of equal work. Long ones follow, one at a time.
struct SegmentSchedule {
  // A segment costs about as much to start as this many elements do.
  static constexpr size_t kOverhead = 8;

  size_t threads;
  size_t longestShort;

  static SegmentSchedule of(const Segments& segments, size_t elementsPerThread) {
    const size_t work = segments.length + kOverhead * segments.count;
    const size_t threads = threadsFor(work, elementsPerThread, threadCount());
    const size_t fairShare = std::max(work / (2 * threads), 2 * elementsPerThread);
    return {threads, threads == 1 ? segments.longest : std::min(fairShare, segments.longest)};
  }

  static size_t workBefore(const Segments& segments, size_t number) {
    return segments.boundary(number) - segments.boundary(0) + kOverhead * number;
  }

  // The first segment with at least this much work before it.
  static size_t firstFrom(const Segments& segments, size_t work) {
    const auto numbers = std::views::iota(size_t{0}, segments.count);
    const auto before = [&](size_t number) { return workBefore(segments, number); };
    return std::ranges::lower_bound(numbers, work, {}, before) - numbers.begin();
  }

  // Calls alone(segment, worker) for each short segment, and together(segment) for each long one.
  template <class Alone>
  void run(const Segments& segments, const Alone& alone, FunctionRef<void(Chunk)> together) const {
    const auto runBatch = [&](const auto& forEachShort, size_t worker) {
      forEachShort([&](Chunk segment) { alone(segment, worker); });
    };
    runBatches(segments, runBatch, together);
  }

  // The same with runBatch(forEachShort, worker), which calls forEachShort(alone) once.
  template <class RunBatch>
  void runBatches(const Segments& segments, const RunBatch& runBatch,
                  FunctionRef<void(Chunk)> together) const {
    const size_t batches = threads == 1 ? 1 : 8 * threads;
    std::atomic<bool> anyLong = false;
    parallelFor(batches, threads, [&](size_t batch, size_t worker) {
      const Chunk work = Chunk::of(workBefore(segments, segments.count), batches, batch);
      const size_t first = firstFrom(segments, work.first);
      const size_t end = firstFrom(segments, work.end());
      const auto forEachShort = [&anyLong, segments, first, end,
                                 most = longestShort](const auto& alone) {
        for (size_t number = first; number < end; ++number) {
          const Chunk segment = segmentOf(segments, number);
          if (segment.count <= most) {
            alone(segment);
          } else {
            anyLong = true;
          }
        }
      };
      runBatch(forEachShort, worker);
    });
    if (!anyLong) return;
    for (size_t number = 0; number < segments.count; ++number) {
      const Chunk segment = segmentOf(segments, number);
      if (segment.count > longestShort) together(segment);
    }
  }
};

}  // namespace hipsort::cpu
