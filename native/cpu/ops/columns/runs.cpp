#include "ops/runs.h"

#include "cpu/ops/columns/nonzero.h"
#include "cpu/ops/segments.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

template <class Key>
void describeRuns(const RunLists op, const int32_t* starts, Chunk runs) {
  const auto order = KeyOrder<Key>::of(op.from.dtype, {}, Zeros::Equal);
  const auto* from = static_cast<const Key*>(op.from.data);
  auto* picked = static_cast<Key*>(op.picked);
  for (size_t run = runs.first; run < runs.end(); ++run)
    op.counts[run] = starts[run + 1] - starts[run];
  for (size_t run = runs.first; run < runs.end(); ++run) {
    const auto start = static_cast<uint32_t>(starts[run]);
    picked[run] = start < op.from.width ? from[start] : static_cast<Key>(op.filler);
  }
  const auto* unsorted = static_cast<const Key*>(op.unsorted);
  for (size_t run = runs.first; unsorted != nullptr && run < runs.end(); ++run) {
    const Key key = order.encode(picked[run]);
    for (size_t i = 0; order.losesBits(key) && i < op.from.width; ++i) {
      if (order.encode(unsorted[i]) != key || !isSet(op.validUnsorted, i)) continue;
      picked[run] = unsorted[i];
      break;
    }
  }
}

// Padding is most of a result that has room for every element to differ.
template <class Key>
void padRuns(const RunLists op, size_t first, size_t count) {
  std::fill_n(op.counts + first, count, 0);
  Key* picked = static_cast<Key*>(op.picked) + first;
  // A constant makes this a memset, which doesn't read the lines that it overwrites.
  op.filler == 0 ? std::fill_n(picked, count, 0)
                 : std::fill_n(picked, count, static_cast<Key>(op.filler));
}

void listRuns(const ListRuns& op, size_t threads, std::byte* scratch) {
  NonZero starts = op.starts;
  const bool wantsStarts = starts.indices != nullptr;
  if (!wantsStarts) starts.indices = reinterpret_cast<int32_t*>(scratch);
  const size_t listed = listSetBits(starts, threads);
  const size_t runs = std::min(listed, starts.size);
  std::fill(starts.indices + listed, starts.indices + (wantsStarts ? starts.slots : runs + 1),
            starts.fillValue());
  if (starts.size == 0) return;
  withUnsigned(bytesOf(op.lists.from.dtype), [&]<class Key>(Key) {
    streamChunks<uint64_t>(
        runs, threads, [&](Chunk chunk) { describeRuns<Key>(op.lists, starts.indices, chunk); });
    streamChunks<uint64_t>(starts.size - runs, threads, [&](Chunk chunk) {
      padRuns<Key>(op.lists, runs + chunk.first, chunk.count);
    });
  });
}

void rankPart(const Rank& given, Chunk segment, Chunk part) {
  vectorized([&given, segment, part] {
    constexpr size_t kBatch = 32;
    const Rank op = given;
    const size_t validEnd = segment.first + op.valid.count(segment.first, segment.end());
    const auto rankAt = [&](size_t i) { return op.rankAt(i, segment.first, validEnd); };
    for (size_t i = segment.first + part.first; i < segment.first + part.end();) {
      const size_t end = std::min(i + kBatch, segment.first + part.end());
      // A rank that both ends of a batch have is that of all between them.
      if (const int32_t rank = rankAt(i); rank == rankAt(end - 1)) {
        for (; i < end; ++i) op.store(i, segment.first, rank);
      }
      for (; i < end; ++i) op.store(i, segment.first, rankAt(i));
    }
  });
}

}  // namespace

Task prepare(const ListRuns& op) {
  const size_t scratchBytes = op.starts.indices == nullptr ? op.starts.slots * sizeof(int32_t) : 0;
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {scratchBytes,
          [op, threads = threadCount()](std::byte* scratch) { listRuns(op, threads, scratch); }};
}

Task prepare(const Rank& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const auto schedule = SegmentSchedule::of(op.segments, kSortedKeysPerThread);
  return segmentedTask(op.segments, 0, [=](const Segments& segments, std::byte* /*scratch*/) {
    if (op.isDone()) return;
    forEachOutside(segments, [&](size_t first, size_t end) {
      std::fill(op.ranks + first, op.ranks + end, 0);
    });
    schedule.run(
        segments,
        [&](Chunk segment, size_t /*worker*/) { rankPart(op, segment, {0, 0, segment.count}); },
        [&](Chunk segment) {
          forEachChunk(segment.count, schedule.threads,
                       [&](Chunk part) { rankPart(op, segment, part); });
        });
  });
}

}  // namespace hipsort::cpu
