// One value a segment. A reducer gives the Partial of a block, joins those in order, and writes.
// It takes short rows and segments in batches, through reduceRows().
#pragma once

#include <utility>

#include "cpu/ops/blocked_sum.h"
#include "cpu/ops/row_schedule.h"
#include "ops/reduce.h"

namespace hipsort::cpu {

inline constexpr size_t kMostReducedRows = 256;

inline RowRange rangeOf(const Segments& input, Chunk rows) {
  RowRange range{rows.first * input.longest, input.longest, rows.count};
  if (input.offsets != nullptr) range.offsets = input.offsets + rows.first;
  return range;
}

template <class Reducer>
Task reduceRowsTask(const Segments& input, Reducer reducer) {
  const size_t width = ceilDiv(input.length, input.count);  // For segments, the mean.
  const size_t batchRows = std::clamp<size_t>(kBlockElements / width, 1, kMostReducedRows);
  const auto schedule =
      RowSchedule::of(ceilDiv(input.count, batchRows), batchRows * width * bytesOf(input.dtype), 0);
  return segmentedTask(input, 0, [=](const Segments& rows, std::byte* scratch) {
    schedule.run(scratch, [&](size_t batch, Workspace /*workspace*/) {
      const size_t first = batch * batchRows;
      reducer.reduceRows(rows, {batch, first, std::min(batchRows, rows.count - first)});
    });
  });
}

template <class Reducer>
Task reduceTask(const Segments& input, Reducer reducer) {
  using Partial = typename Reducer::Partial;
  const SegmentSchedule schedule = streamSchedule(input);
  if (input.count > 0 && input.longest > 0 && input.longest < kBlockElements)
    return reduceRowsTask(input, reducer);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    const auto finish = [&](Chunk segment, const auto& partialOf) {
      Partial partial = partialOf(blockOf(segment, 0));
      for (size_t number = 1; number < blocksIn(segment.count); ++number) {
        partial = Reducer::join(partial, partialOf(blockOf(segment, number)));
      }
      reducer.write(segment, partial);
    };
    schedule.runBatches(
        segments,
        [&](const auto& forEachShort, size_t /*worker*/) {
          Chunk batch{};  // Of segments' numbers.
          forEachShort([&](Chunk segment) {
            if (segments.offsets == nullptr || segment.count >= kBlockElements)
              return finish(segment, [&](Chunk block) { return reducer.of(block); });
            if (segment.number != batch.end() || batch.count == kMostReducedRows)
              reducer.reduceRows(segments, std::exchange(batch, {0, segment.number, 0}));
            ++batch.count;
          });
          if (batch.count > 0) reducer.reduceRows(segments, batch);
        },
        [&](Chunk segment) {
          auto* partials = reinterpret_cast<Partial*>(scratch);
          forEachBlock(segment, schedule.threads,
                       [&](Chunk block) { partials[block.number] = reducer.of(block); });
          finish(segment, [&](Chunk block) { return partials[block.number]; });
        });
  };
  return segmentedTask(input, scratchFor<Partial>(blocksIn(input.longest)), run);
}

// For Reduction::ArgMax and Reduction::ArgMin.
Task prepareArgBest(const Reduce& op);

}  // namespace hipsort::cpu
