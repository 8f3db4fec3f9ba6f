#include "cpu/ops/masked.h"

#include "cpu/ops/segments.h"

namespace hipsort::cpu {
namespace {

template <class Key>
void fillChunk(const FillMasked& op, Chunk chunk) {
  const auto* from = static_cast<const Key*>(op.data);
  auto* to = static_cast<Key*>(op.filled);
  if (op.mask == nullptr) {
    std::copy_n(from + chunk.first, chunk.count, to + chunk.first);
    return;
  }
  static constexpr typename MaskedKeys<Key>::Buffer kZeros{};
  const size_t most = from != nullptr ? chunk.count : kZeros.size();
  for (size_t first = chunk.first; first < chunk.end(); first += most) {
    keyLoops<Key>().fill(from != nullptr ? from + first : kZeros.data(),
                         std::min(most, chunk.end() - first), {op.mask, first, op.fillValue<Key>()},
                         to + first);
  }
}

// Calls visit(segment, first, end) for parts that cover each segment.
template <class Visit>
void forEachPart(const Segments& segments, SegmentSchedule schedule, const Visit& visit) {
  schedule.run(
      segments,
      [&](Chunk segment, size_t /*worker*/) { visit(segment, segment.first, segment.end()); },
      [&](Chunk segment) {
        forEachChunk(segment.count, schedule.threads, [&](Chunk part) {
          visit(segment, segment.first + part.first, segment.first + part.end());
        });
      });
}

template <class Key>
void restoreMasked(const RestoreMasked& op, const Segments& segments, SegmentSchedule schedule) {
  const auto* keys = static_cast<const Key*>(segments.data);
  auto* sorted = static_cast<Key*>(op.sorted);
  forEachOutside(segments, [&](size_t first, size_t end) {
    std::copy(keys + first, keys + end, sorted + first);
  });
  forEachPart(segments, schedule, [&](Chunk segment, size_t first, size_t end) {
    keyLoops<Key>().keepClear(keys + first, end - first, op.valid.words, first,
                              sorted + placeOfMasked(op.valid, first, segment.end()),
                              sorted + placeOfMasked(op.valid, end, segment.end()));
  });
}

}  // namespace

Task prepare(const FillMasked& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            withUnsigned(op.elementBytes, [&]<class Key>(Key) {
              streamChunks<Key>(op.length, threads,
                                [&](Chunk chunk) { fillChunk<Key>(op, chunk); });
            });
          }};
}

Task prepare(const RestoreMasked& op) {
  const auto schedule = SegmentSchedule::of(op.input, kStreamedBytesPerThread / sizeof(float));
  return segmentedTask(op.input, 0, [=](const Segments& segments, std::byte* /*scratch*/) {
    withUnsigned(bytesOf(segments.dtype),
                 [&]<class Key>(Key) { restoreMasked<Key>(op, segments, schedule); });
  });
}

Task prepare(const SplitLastTie& op) {
  const auto schedule = SegmentSchedule::of(op.segments, kSortedKeysPerThread);
  return segmentedTask(op.segments, 0, [=](const Segments& segments, std::byte* /*scratch*/) {
    if (!op.isNeeded(0, segments.length)) return;
    op.splitLastRun();
    forEachPart(segments, schedule, [&](Chunk segment, size_t first, size_t end) {
      if (!op.isNeeded(segment.first, segment.end())) return;
      size_t place = op.placeOfTied(first, segment.first, segment.end());
      const auto store = [&place, op, segment](size_t i) { op.store(place++, i, segment.first); };
      forEachSetBit(op.tied.words, first, end, store);
      place = placeOfMasked(op.valid, first, segment.end());
      forEachSetBit(op.valid.words, first, end, store, true);
    });
  });
}

}  // namespace hipsort::cpu
