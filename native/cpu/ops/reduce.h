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
  const size_t batchRows = std::min(kMostReducedRows, kBlockElements / input.longest);
  const auto schedule = RowSchedule::of(ceilDiv(input.count, batchRows),
                                        batchRows * input.longest * bytesOf(input.dtype), 0);
  return {0, [=, rows = input.count](std::byte* scratch) {
            schedule.run(scratch, [&](size_t batch, Workspace /*workspace*/) {
              reducer.reduceRows(
                  input, {batch, batch * batchRows, std::min(batchRows, rows - batch * batchRows)});
            });
          }};
}

template <class Reducer>
Task reduceTask(const Segments& input, Reducer reducer) {
  using Partial = typename Reducer::Partial;
  const SegmentSchedule schedule = streamSchedule(input);
  if (input.offsets == nullptr && input.longest > 0 && input.longest < kBlockElements)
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
