// Writes the results of a tally.
#pragma once

#include "gpu/block/list_padding.h"
#include "gpu/ops/sort/tally/row_spans.h"
#include "gpu/ops/sort/tally/tally.h"

namespace hipsort::gpu {

struct RunStart {
  uint32_t run;
  uint32_t start;
};

// A zero or a NaN is listed with the bits of the first one in the row. It starts zeroed.
struct FirstOccurrences {
  uint32_t inverted[2];  // The positions of the first zero and NaN, so that atomicMax finds them.

  template <class Key>
  static HIPSORT_DEVICE unsigned kindOf(KeyOrder<Key> order, Word<Key> key) {
    return key == order.nanKey ? 1 : 0;
  }

  template <class Key>
  static HIPSORT_DEVICE uint32_t bitOf(KeyOrder<Key> order, Word<Key> key) {
    return order.losesBits(static_cast<Key>(key)) ? 1U << kindOf(order, key) : 0;
  }

  // Looks in a span for each kind whose bitOf() any thread has `seen`. The whole block calls it,
  // once it has no more use for `counts`, which are at least two in shared memory.
  template <class Key>
  HIPSORT_DEVICE void search(const KeyArray<Key>& array, Range<uint32_t> span, uint32_t seen,
                             uint32_t* counts) {
    constexpr unsigned kInFlight = 8;
    constexpr uint32_t kNone = ~0U;  // No count or position is as large.
    __syncthreads();
    if ((seen & 1) != 0) atomicMax(&counts[0], kNone);
    if ((seen & 2) != 0) atomicMax(&counts[1], kNone);
    __syncthreads();
    for (unsigned kind = 0; kind < 2; ++kind) {
      uint32_t first = kNone;
      for (StripedShare<kInFlight> share{span};
           counts[kind] == kNone && first == kNone && share.anyHas(0); share.advance()) {
        Word<Key> keys[kInFlight];
        share.read(keys, array);
#pragma unroll
        for (unsigned i = kInFlight; i-- > 0;) {
          if (share.has(i) && bitOf(array.order, keys[i]) == 1U << kind) first = share.position(i);
        }
        first = subgroupMin(first);
      }
      if (first != kNone && threadIdx.x % kSubgroupLanes == 0) atomicMax(&inverted[kind], ~first);
    }
  }
};

template <class Key>
struct RunWriter {
  TallyJob job;
  KeyArray<Key> array;
  bool givesOrder;
  uint32_t paddingBlocks;

  static RunWriter of(const TallyJob& job, const Hardware& hardware) {
    const FindRuns& find = job.find;
    return {job,
            {static_cast<const Key*>(find.input.data),
             KeyOrder<Key>::of(find.input.dtype, find.order, job.zeros)},
            find.needsIndices(),
            RowSpans::of(job.list.starts.size + 1, size_t{kSpansPerUnit} * hardware.computeUnits,
                         4 * kSpanThreads)
                .count};
  }

  // In the kernel that writes the runs, the first block has none, so that it can start on the
  // padding at once. For long padding, further blocks join it.
  size_t blocksWith(size_t blocksOfRuns) const {
    return std::max<size_t>(blocksOfRuns + 1, paddingBlocks);
  }
  HIPSORT_DEVICE uint32_t blockOfRuns() const { return blockIdx.x - 1; }
  HIPSORT_DEVICE bool blockPads() const { return blockIdx.x < paddingBlocks; }

  HIPSORT_DEVICE bool restoresBits() const { return job.list.lists.unsorted != nullptr; }

  // The whole block calls it for each span, before any run is written.
  HIPSORT_DEVICE void clearHeads(Range<uint32_t> span) const {
    if (!job.lists()) clearBits(job.find.heads, {0, 0, 0, span.least, span.most});
  }

  HIPSORT_DEVICE Key valueOf(Word<Key> key, const FirstOccurrences& firsts) const {
    const auto own = static_cast<Key>(key);
    if (!restoresBits() || !array.order.losesBits(own)) return array.order.decode(own);
    const uint32_t first = ~firsts.inverted[FirstOccurrences::kindOf(array.order, key)];
    return array.data[lesser<size_t>(first, job.find.input.width - 1)];
  }

  // One thread calls it for each run.
  HIPSORT_DEVICE void write(RunStart at, uint32_t count, Key value) const {
    const auto& [starts, lists] = job.list;
    if (!job.lists()) {
      static_cast<Key*>(job.find.sorted)[at.start] = value;
      atomicOr(&job.find.heads[at.start / kMaskBits], 1U << at.start % kMaskBits);
      return;
    }
    if (starts.indices != nullptr && at.run < starts.slots) starts.indices[at.run] = at.start;
    if (at.run >= starts.size) return;
    lists.counts[at.run] = static_cast<int32_t>(count);
    if (!givesOrder) static_cast<Key*>(lists.picked)[at.run] = value;
  }

  // Where the job gives the order, this completes a run.
  HIPSORT_DEVICE void writeFirst(uint32_t run, uint32_t position) const {
    if (run < job.list.starts.size) static_cast<uint32_t*>(job.list.lists.picked)[run] = position;
  }

  // The padding blocks call one of these two.
  HIPSORT_DEVICE void finish(uint32_t runs) const {
    const ListPadder padder(paddingBlocks);
    if (padder.isFirstThread() && job.find.ranked != nullptr) *job.find.ranked = 1;
    if (!job.lists()) return;
    padder.endPositions(job.list.starts, runs);
    if (givesOrder) return padder.endRuns<int32_t>(job.list.lists, runs, job.list.starts.size);
    padder.endRuns<Key>(job.list.lists, runs, job.list.starts.size);
  }

  // A bounded job has more than `least` runs. Later calls then get arrays that they can work on.
  HIPSORT_DEVICE void fail(uint32_t least) const {
    const ListPadder padder(paddingBlocks);
    finish(0);
    if (givesOrder) padder.fill(job.find.indices, 0, job.find.input.width, 0);
    if (!padder.isFirstThread()) return;
    *job.list.starts.error = errorWordOf(static_cast<int32_t>(least), NonZero::kCountIsHigher);
  }
};

// Gives each element the rank that ranksOf(keys, ranks) finds for its key.
template <class Key, class RanksOf>
HIPSORT_DEVICE void writeRanks(const Rank& op, const KeyArray<Key>& array, Range<uint32_t> span,
                               const RanksOf& ranksOf) {
  constexpr unsigned kInFlight = 10;
  for (StripedShare<kInFlight> share{span}; share.anyHas(0); share.advance()) {
    Word<Key> keys[kInFlight];
    uint32_t ranks[kInFlight];
    share.read(keys, array);
    ranksOf(keys, ranks);
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const uint32_t position = share.position(i);
      if (!share.has(i)) break;
      op.ranks[position] =
          isSet(op.valid.words, position) ? static_cast<int32_t>(ranks[i]) : op.lowest - 1;
    }
  }
}

}  // namespace hipsort::gpu
