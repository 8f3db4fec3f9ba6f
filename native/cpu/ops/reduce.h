// One value a segment. A reducer gives the Partial of a block, joins those in order, and writes.
#pragma once

#include "cpu/ops/blocked_sum.h"
#include "ops/reduce.h"

namespace hipsort::cpu {

template <class Reducer>
Task reduceTask(const Segments& input, Reducer reducer) {
  using Partial = typename Reducer::Partial;
  const SegmentSchedule schedule = streamSchedule(input);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    const auto finish = [&](Chunk segment, const auto& partialOf) {
      Partial partial = partialOf(blockOf(segment, 0));
      for (size_t number = 1; number < blocksIn(segment.count); ++number) {
        partial = Reducer::join(partial, partialOf(blockOf(segment, number)));
      }
      reducer.write(segment, partial);
    };
    schedule.run(
        segments,
        [&](Chunk segment, size_t /*worker*/) {
          finish(segment, [&](Chunk block) { return reducer.of(block); });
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
