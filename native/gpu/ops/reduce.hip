// One value a segment. Each element is read once.
#include <bit>

#include "gpu/block/elementwise.h"
#include "gpu/ops/even_share.h"
#include "ops/reduce.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kWidestNarrowRow = 8192;
constexpr unsigned kLaneLoads = 8;

struct IndexWriter {
  int32_t* indices;

  // An empty segment's item is padding, whose index is -1.
  template <class T>
  HIPSORT_DEVICE void write(size_t segment, T best, size_t /*length*/) const {
    indices[segment] = static_cast<int32_t>(best.index());
  }
};

template <class Reducer, class Writer>
__global__ void __launch_bounds__(kReduceThreads)
    reduceSpanKernel(Launch launch, EvenShare<Reducer> spans, Writer writer) {
  using Bits = typename Reducer::Bits;
  __shared__ Word<Bits> staged[kReduceTile];
  const auto write = [&](const Part& part, typename Reducer::Partial partial) {
    if (spans.parts.isSegment(part))
      writer.write(part.number - 1, partial, spans.valid.count(part.first, part.end));
  };
  IndexRange rest = spans.rangeOf(launch.block());
  vendor::awaitPreviousKernel();
  const Part head = spans.parts.around(rest.first);
  const Part tail = spans.parts.around(rest.end - 1);
  if (head.end > rest.end) return;
  if (head.first < rest.first) {
    const auto carried = spans.carriedInto(launch.block(), head);
    if (threadIdx.x == 0) write(head, Reducer::join(carried, spans.heads[launch.block()]));
    rest.first = head.end;
  }
  if (tail.end > rest.end) rest.end = tail.first;

  SegmentedPartial<Reducer> carried{Reducer::none(), 0};
  for (size_t first = rest.first; first < rest.end; first += kReduceTile) {
    const IndexRange tile{first, lesser(first + kReduceTile, rest.end)};
    const ThreadRun run(spans.parts, tile, head, tail.number);
    const uint32_t counts = run.bitsIn(spans.valid.words);
    stageTile(staged, spans.data() + first, static_cast<uint32_t>(tile.end - first));
    // The first part to end in a run may have begun in an earlier one, so it has to wait.
    auto waiting = Reducer::none();
    SegmentedPartial<Reducer> own{Reducer::none(), 0};
    run.forEachPart([&](const Part& part, uint32_t from, uint32_t to, bool closes) {
      const uint32_t index = spans.indexOf(first, part);
      withMasked(spans.valid.words, [&](auto isMasked) {
#pragma unroll 5
        for (uint32_t slot = from; slot < to; ++slot) {
          if (decltype(isMasked)::value && (counts >> (slot - run.first) & 1) == 0) continue;
          own.open = Reducer::join(own.open,
                                   spans.reducer.of(static_cast<Bits>(staged[slot]), index + slot));
        }
      });
      if (!closes) return;
      if (own.closes != 0) write(part, own.open);
      if (own.closes == 0) waiting = own.open;
      own = {Reducer::none(), 1};
    });
    const auto prefix = segmentedScan(carried, own);
    if (own.closes != 0) write(run.firstPart, Reducer::join(prefix.before.open, waiting));
    carried = prefix.total;
  }
}

// Rows of one small width need no search and no barrier: a few lanes take each.
template <class Reducer, class Writer>
__global__ void __launch_bounds__(kReduceThreads)
    reduceRowsKernel(Launch launch, Segments rows, IndexedMask valid, Reducer reducer,
                     Writer writer, unsigned lanesLog2) {
  const unsigned lanes = 1U << lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const size_t row = (launch.block() * kReduceThreads + threadIdx.x) >> lanesLog2;
  const auto width = static_cast<uint32_t>(row < rows.count ? rows.longest : 0);
  const auto* data = static_cast<const typename Reducer::Bits*>(rows.data) + row * width;
  auto partial = Reducer::none();
  withMasked(valid.words, [&](auto isMasked) {
    const uint32_t* words = valid.words + (decltype(isMasked)::value ? row * width / kMaskBits : 0);
    const auto skipped = static_cast<uint32_t>(row * width % kMaskBits);
    for (uint32_t first = lane; first < width; first += kLaneLoads * lanes) {
      typename Reducer::Bits loaded[kLaneLoads];
      bool counts[kLaneLoads];
#pragma unroll
      for (unsigned i = 0; i < kLaneLoads; ++i) {
        const uint32_t column = lesser(first + i * lanes, width - 1);
        loaded[i] = data[column];
        counts[i] = !decltype(isMasked)::value ||
                    (words[(skipped + column) / 32] >> (skipped + column) % 32 & 1) != 0;
      }
#pragma unroll
      for (unsigned i = 0; i < kLaneLoads; ++i) {
        const uint32_t column = first + i * lanes;
        if (column < width && counts[i])
          partial = Reducer::join(partial, reducer.of(loaded[i], column));
      }
    }
  });
  // Only a row's last lane ends up with all of it, and nothing of another row.
  for (unsigned distance = 1; distance < lanes; distance *= 2) {
    partial = Reducer::join(shuffleUp(partial, distance), partial);
  }
  if (lane == lanes - 1 && row < rows.count)
    writer.write(row, partial, valid.count(row * width, (row + 1) * width));
}

template <class Reducer, class Writer>
Task reduceRows(const Segments& rows, IndexedMask valid, Reducer reducer, Writer writer) {
  const size_t lanes =
      std::clamp<size_t>(std::bit_ceil(rows.longest) / (4 * kLaneLoads), 1, kSubgroupLanes);
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(reduceRowsKernel<Reducer, Writer>,
                         {ceilDiv<size_t>(rows.count * lanes, kReduceThreads), kReduceThreads},
                         rows, valid, reducer, writer, std::countr_zero(lanes));
          }};
}

template <class Partial, class Writer>
__global__ void __launch_bounds__(kElementwiseThreads)
    emptySegmentsKernel(Launch launch, Parts parts, Writer writer, Partial none) {
  vendor::awaitPreviousKernel();
  forEachElement(
      launch, parts.segments.count,
      [&](size_t segment) { return parts.boundary(segment) >= parts.boundary(segment + 1); },
      [&](size_t segment, bool empty) {
        if (empty) writer.write(segment, none, 0);
      });
}

template <class Reducer, class Writer, class Partial>
Task reduceTask(const Reduce& op, Reducer reducer, Writer writer, Partial none,
                const Target& target) {
  const Segments& input = op.input;
  if (input.offsets == nullptr && input.longest <= kWidestNarrowRow)
    return reduceRows(input, op.valid, reducer, writer);
  const auto unplaced = EvenShare<Reducer>::of(reducer, input, op.valid, target.hardware);
  ScratchLayout layout;
  const auto tails = layout.add<typename Reducer::Partial>(unplaced.count);
  const auto heads = layout.add<typename Reducer::Partial>(unplaced.count);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            EvenShare<Reducer> spans = unplaced;
            spans.tails = tails.in(scratch);
            spans.heads = heads.in(scratch);
            checkOffsets(queue, input);
            if (input.offsets != nullptr) {
              queue.launchDependent(emptySegmentsKernel<Partial, Writer>,
                                    elementwiseGrid(input.count), spans.parts, writer, none);
            }
            const Grid grid{spans.count, kReduceThreads};
            if (spans.count > 1) queue.launchDependent(reduceEdgesKernel<Reducer>, grid, spans);
            queue.launchDependent(reduceSpanKernel<Reducer, Writer>, grid, spans, writer);
          }};
}

}  // namespace

Task prepare(const Reduce& op, const Target& target) {
  const Segments& input = op.input;
  if (op.kind == Reduction::Sum || op.kind == Reduction::Mean) {
    return withTerms(op, [&](auto terms) {
      using Terms = decltype(terms);
      return reduceTask(op, SumReducer<Terms>{terms}, SumWriter::of(op), typename Terms::Sum{},
                        target);
    });
  }
  return withUnsigned(bytesOf(input.dtype), [&](auto key) {
    using Key = decltype(key);
    const Order order{.descending = op.kind == Reduction::ArgMax, .nanLast = op.nanLast};
    return reduceTask(op, BestReducer<Key>{KeyOrder<Key>::of(input.dtype, order, Zeros::Equal)},
                      IndexWriter{static_cast<int32_t*>(op.results)}, NarrowItem{UINT64_MAX},
                      target);
  });
}

}  // namespace hipsort::gpu
