// Finds the runs of ties by sorting, and then comparing each element with the one before it. A
// tally may find them first, and then both steps are skipped.
#include "gpu/ops/columns/runs.h"
#include "gpu/ops/dispatch/whole_sort.h"
#include "gpu/ops/sort/tally/tally.h"
#include "gpu/ops/sort/tile_spans.h"

namespace hipsort::gpu {
namespace {

// Sets a bit at each head, which is the first element of a run. In turn i a subgroup compares 32
// elements, and lane i keeps their word of bits to store it.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    markHeadsKernel(Launch launch, FindRuns op, TileSpans spans, Comparer<Key> test,
                    const uint32_t* skip) {
  const TileSpan span = spans.at(launch);
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const auto* const sorted = static_cast<const Key*>(op.sorted);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (skip != nullptr && *skip != 0) return;
  for (size_t first = span.first; first < span.end; first += kSpanTile) {
    const TileShare share(first, span.end);
    const size_t runStart = first + TileShare::column(0) - lane;
    // The first lane's neighbour is what the last lane had a turn earlier.
    Word<Key> earlier = sorted[lesser(runStart - (runStart > 0 ? 1 : 0), span.end - 1)];
    uint32_t word = 0;
    const size_t position = runStart + lane * kMaskBits;
    const bool hasWord = lane < kSpanPer && position < span.end;
    // Long runs cover whole tiles, which need no closer look.
    if (op.input.count == 1 && first > 0 &&
        !test.differ(sorted[first - 1], sorted[first + share.size - 1])) {
      if (hasWord) op.heads[position / kMaskBits] = 0;
      continue;
    }
    Word<Key> own[kSpanPer];
    share.read(own, sorted);
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const Word<Key> previous = vendor::shuffleFrom(lane == kSubgroupLanes - 1 ? earlier : own[i],
                                                     (lane - 1) % kSubgroupLanes);
      earlier = own[i];
      // Turns past the end repeat the last element, so they start no run.
      const uint32_t heads =
          vendor::subgroupBallot(test.differ(static_cast<Key>(own[i]), static_cast<Key>(previous)));
      if (lane == i) word = heads;
    }
    if (hasWord) op.heads[position / kMaskBits] = word | (position == 0 ? 1 : 0);
  }
}

PartialSort sortOf(const FindRuns& op) {
  // -0 and +0 must tie only where indices are wanted. Otherwise the sort rebuilds the values from
  // their keys, so the two zeros need different keys.
  PartialSort job{op.input, op.order, op.indices != nullptr ? Zeros::Equal : Zeros::Signed,
                  op.input.width};
  job.keys = op.sorted;
  job.indices = op.indices;
  return job;
}

SkippableTask sortIntoRuns(const TallyJob& job, const Target& target) {
  const FindRuns& op = job.find;
  const TileSpans spans = TileSpans::of(1, op.input.count * op.input.width, target.hardware);
  const auto mark = [=](Queue& queue, const uint32_t* skip) {
    withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
      queue.launchDependent(markHeadsKernel<Key>, spans.grid(), op, spans,
                            Comparer<Key>(op.marking()), skip);
    });
  };
  const SkippableTask sort = wholeSort(sortOf(op), target, {op.heads, mark});
  if (!job.lists()) return sort;
  const SkippableTask list = listRuns(job.list, target.hardware);
  return {std::max(sort.scratchBytes, list.scratchBytes),
          [=](Queue& queue, std::byte* scratch, const uint32_t* skip) {
            sort.enqueue(queue, scratch, skip);
            list.enqueue(queue, scratch, skip);
          }};
}

Task findRuns(const TallyJob& job, const Target& target) {
  const FindRuns& op = job.find;
  const Hardware& hardware = target.hardware;
  if (job.isBounded() && allowsTally(op.input, target) && target.forcedAlgorithm.empty() &&
      !hardware.reachesPerUnit("tallyOfFewGroups", smallTallyWork(job, hardware))) {
    return smallTally(job, hardware);
  }
  if (job.fitsHistogram()) {
    if (choosesHistogram(op.input, target)) return histogram(job, hardware);
  } else if (job.isBounded()) {
    // A tally scatters the order, which takes longer with more groups. A sort writes it in runs.
    const size_t scattering = op.input.width * std::min<size_t>(job.list.starts.size, 64);
    if (allowsTally(op.input, target) &&
        !(op.needsIndices() && hardware.reachesPerUnit("sortOfFewGroups", scattering))) {
      return hashTally(job, {}, hardware);
    }
  } else if (!op.needsIndices() && op.input.count == 1 &&
             examinesKeys(sortOf(op), target, "tallyForRuns")) {
    return hashTally(job, sortIntoRuns(job, target), hardware);
  }
  const Task sort = sortIntoRuns(job, target).always();
  if (op.ranked == nullptr) return sort;
  const auto leaveRanks = [=](Queue& queue, std::byte* /*scratch*/) {
    queue.zero(op.ranked, sizeof(uint32_t));
  };
  return inSequence(Task{0, leaveRanks}, sort);
}

}  // namespace

Task prepare(const FindRuns& op, const Target& target) { return findRuns({op}, target); }

Task prepare(const FindAndListRuns& op, const Target& target) {
  return findRuns({op.find, op.list}, target);
}

}  // namespace hipsort::gpu
