#include "cpu/ops/masked.h"

#include "common/host_memory.h"
#include "cpu/ops/segments.h"

namespace hipsort::cpu {
namespace {

template <class Key>
void fillChunk(const FillMasked& op, Chunk chunk) {
  Key* to = static_cast<Key*>(op.filled) + chunk.first;
  if (op.data == nullptr) std::fill_n(to, chunk.count, 0);
  const Key* from = op.data != nullptr ? static_cast<const Key*>(op.data) + chunk.first : to;
  keyLoops<Key>().fill(from, chunk.count, {op.mask, chunk.first, op.fillValue<Key>()}, to);
}

template <class Key>
void partitionPart(const PartitionByMask op, Chunk segment, Chunk part) {
  const size_t first = segment.first + part.first;
  size_t place = op.placeOf(first, segment.first, segment.end());
  const auto move = [&](size_t i) {
    // Another thread may have changed a typed array's mask since it was indexed.
    if (place < segment.end())
      static_cast<Key*>(op.partitioned)[place++] = op.elementAt<Key>(i, segment.first);
  };
  forEachSetBit(op.mask.words, first, first + part.count, move, !op.movesSet);
}

template <class Key>
void partition(const PartitionByMask& op, const Segments& segments, SegmentSchedule schedule) {
  forEachOutside(segments, [&](size_t first, size_t end) {
    for (size_t i = first; i < end && !op.movesSet; ++i) {
      static_cast<Key*>(op.partitioned)[i] = op.elementAt<Key>(i, 0);
    }
  });
  schedule.run(
      segments,
      [&](Chunk segment, size_t /*worker*/) {
        partitionPart<Key>(op, segment, {0, 0, segment.count});
      },
      [&](Chunk segment) {
        forEachChunk(segment.count, schedule.threads,
                     [&](Chunk part) { partitionPart<Key>(op, segment, part); });
      });
}

}  // namespace

Task prepare(const FillMasked& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            preferHugePages(op.filled, op.length * op.elementBytes);
            withUnsigned(op.elementBytes, [&]<class Key>(Key) {
              streamChunks<Key>(op.length, threads,
                                [&](Chunk chunk) { fillChunk<Key>(op, chunk); });
            });
          }};
}

Task prepare(const PartitionByMask& op) {
  const auto schedule = SegmentSchedule::of(op.input, 2 * kSortedKeysPerThread);
  return segmentedTask(op.input, 0, [=](const Segments& segments, std::byte* /*scratch*/) {
    preferHugePages(op.partitioned, segments.length * bytesOf(segments.dtype));
    withUnsigned(bytesOf(segments.dtype),
                 [&]<class Key>(Key) { partition<Key>(op, segments, schedule); });
  });
}

}  // namespace hipsort::cpu
