#include "ops/runs.h"

#include "cpu/ops/columns/nonzero.h"
#include "cpu/ops/segments.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

template <class Key>
void describeRuns(const RunLists op, const int32_t* starts, size_t size, Chunk runs) {
  const auto order = KeyOrder<Key>::of(op.from.dtype, {}, Zeros::Equal);
  // Empty runs come last, and are most of a result that has room for every element to differ.
  const size_t used =
      std::lower_bound(starts + runs.first, starts + runs.end(), starts[size]) - starts;
  std::fill(op.counts + used, op.counts + runs.end(), 0);
  std::fill_n(static_cast<Key*>(op.picked) + used, runs.end() - used, static_cast<Key>(op.filler));
  const auto* from = static_cast<const Key*>(op.from.data);
  auto* picked = static_cast<Key*>(op.picked);
  for (size_t run = runs.first; run < used; ++run) op.counts[run] = starts[run + 1] - starts[run];
  for (size_t run = runs.first; run < used; ++run) {
    const auto start = static_cast<uint32_t>(starts[run]);
    picked[run] = start < op.from.width ? from[start] : static_cast<Key>(op.filler);
  }
  const auto* unsorted = static_cast<const Key*>(op.unsorted);
  for (size_t run = runs.first; unsorted != nullptr && run < used; ++run) {
    const Key key = order.encode(picked[run]);
    for (size_t i = 0; order.losesBits(key) && i < op.from.width; ++i) {
      if (order.encode(unsorted[i]) != key || !isSet(op.validUnsorted, i)) continue;
      picked[run] = unsorted[i];
      break;
    }
  }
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
  const size_t size = op.starts.size;
  const size_t scratchBytes = op.starts.indices == nullptr ? op.starts.slots * sizeof(int32_t) : 0;
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {scratchBytes, [op, size, threads = threadCount()](std::byte* scratch) {
            NonZero starts = op.starts;
            if (starts.indices == nullptr) starts.indices = reinterpret_cast<int32_t*>(scratch);
            run(starts, threads);
            if (size == 0) return;
            streamChunks<uint64_t>(size, threads, [&](Chunk runs) {
              withUnsigned(bytesOf(op.lists.from.dtype), [&]<class Key>(Key) {
                describeRuns<Key>(op.lists, starts.indices, size, runs);
              });
            });
          }};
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
