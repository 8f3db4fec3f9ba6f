// Running sums. Only what a segment has in earlier spans is read twice.
#include "gpu/block/prefetch.h"
#include "gpu/ops/even_share.h"
#include "ops/scan.h"

namespace hipsort::gpu {
namespace {

template <class Terms>
__global__ void HIPSORT_LAUNCH_BOUNDS(kReduceThreads, sizeof(typename Terms::Bits) < 8 ? 4 : 3)
    scanSpanKernel(Launch launch, EvenShare<SumReducer<Terms>> spans, uint32_t rowEnds,
                   bool exclusive, void* sums, ErrorWord* overflow) {
  using Reducer = SumReducer<Terms>;
  using Total = typename Terms::Total;
  using Slot = Word<Total>;
  __shared__ Slot staged[kReduceTile];  // Elements, and then their sums.
  spans.awaitInput();
  if (launch.block() >= spans.count) {
    return checkOffsetsOfBlock(launch.block() - spans.count, spans.parts.segments,
                               [](size_t /*segment*/) {});
  }
  const IndexRange span = spans.rangeOf(launch.block());
  // Finding the edges takes about as long as the first tile takes to arrive.
  prefetchRange(spans.data() + span.first, lesser<size_t>(span.end - span.first, spans.tileSize()) *
                                               sizeof(typename Terms::Bits));
  const auto [head, tail] = spans.edgesOf(span);

  SegmentedPartial<Reducer> carried{0, 0};
  for (size_t first = span.first; first < span.end; first += spans.tileSize()) {
    const IndexRange tile{first, lesser(first + spans.tileSize(), span.end)};
    const auto count = static_cast<uint32_t>(tile.end - first);
    const LoadedTile loaded(spans.data() + first, count, spans.runLength);
    const ThreadRun run(spans.parts, tile, spans.runLength, head, tail.number);
    const uint32_t counts = run.bitsIn(spans.valid.words);
    // With a bit for each element, the loops below need no branch.
    uint32_t ends = 0;
    uint32_t outside = 0;
    if (spans.parts.segments.offsets == nullptr) {
      const size_t toEnd = run.firstPart.end - 1 - first - run.first;
      if (toEnd < spans.runLength) ends = rowEnds << toEnd;
    } else {
      run.forEachPart([&](const Part& part, uint32_t from, uint32_t to, bool closes) {
        if (closes) ends |= 1U << (to - 1 - run.first);
        if (!spans.parts.isSegment(part))
          outside |= ((1U << (to - from)) - 1) << (from - run.first);
      });
    }
    loaded.stage(staged);

    // Most runs of a long segment need none of those bits, and then take half the instructions.
    const bool isPlain = vendor::subgroupBallot((ends | outside | ~counts) != 0) == 0;
    const auto withBits = [&](const auto& body) {
      if (isPlain) {
        body(0U, 0U, ~0U);
      } else {
        body(ends, outside, counts);
      }
    };
    const auto termAt = [&](unsigned i, uint32_t counts) {
      const Slot bits = (counts >> i & 1) != 0 ? staged[run.first + i] : 0;
      return termOf(spans.reducer.terms, static_cast<typename Terms::Bits>(bits));
    };
    // Widening to float64 is slow enough to be worth the registers.
    constexpr bool kKeepsTerms = std::is_same_v<Total, float>;
    typename Terms::Sum terms[kRunElements] = {};
    SegmentedPartial<Reducer> own{0, ends};
    withBits([&](uint32_t ends, uint32_t /*outside*/, uint32_t counts) {
      forEachOfRun(spans.runLength, [&](unsigned i) {
        terms[i] = termAt(i, counts);
        own.open = (ends >> i & 1) != 0 ? 0 : own.open + terms[i];
      });
    });
    if (first == span.first) carried.open = spans.carriedInto(launch.block(), head);
    const auto prefix = segmentedScan(carried, own);
    carried = prefix.total;

    auto sum = prefix.before.open;
    uint32_t wrapped = 0;
    withBits([&](uint32_t ends, uint32_t outside, uint32_t counts) {
      forEachOfRun(spans.runLength, [&](unsigned i) {
        const auto term = kKeepsTerms ? terms[i] : termAt(i, counts);
        const auto through = sum + term;
        const auto total = static_cast<Total>((outside >> i & 1) != 0 ? term
                                              : exclusive             ? sum
                                                                      : through);
        staged[run.first + i] = __builtin_bit_cast(Slot, total);
        if (overflowed(spans.reducer.terms, sum, through)) wrapped |= 1U << i;
        sum = (ends >> i & 1) != 0 ? 0 : through;
      });
    });
    // Only sums that are stored have to fit.
    wrapped &= run.first < run.end ? lowBits(run.end - run.first) : 0;
    if ((wrapped & ~outside & (exclusive ? ~ends : ~0U)) != 0)
      reportError(overflow, errorWordOf(0));
    __syncthreads();
    Slot* to = static_cast<Slot*>(sums) + first + threadIdx.x;
    forEachOfRun(spans.runLength, [&](unsigned i) {
      const unsigned slot = i * kReduceThreads;
      if (slot + threadIdx.x < count) to[slot] = staged[slot + threadIdx.x];
    });
  }
}

template <class Terms>
Task scanTask(const Scan& op, Terms terms, const Target& target) {
  using Reducer = SumReducer<Terms>;
  const auto unplaced = EvenShare<Reducer>::of({{}, terms}, op.input, {op.valid}, target.hardware);
  uint32_t rowEnds = 0;  // A bit for each end of a row in a run that starts with one.
  for (size_t i = 0; i < kRunElements; i += std::max<size_t>(op.input.longest, 1))
    rowEnds |= 1U << i;
  return {unplaced.count * sizeof(typename Terms::Sum), [=](Queue& queue, std::byte* scratch) {
            EvenShare<Reducer> spans = unplaced;
            spans.tails = reinterpret_cast<typename Terms::Sum*>(scratch);
            if (spans.hasEdges) {
              queue.launchDependent(reduceEdgesKernel<Reducer>, {spans.count - 1, kReduceThreads},
                                    spans, spans.count - 2);
            }
            queue.launchDependent(scanSpanKernel<Terms>, spans.grid(), spans, rowEnds, op.exclusive,
                                  op.sums, op.overflow);
          }};
}

}  // namespace

Task prepare(const Scan& op, const Target& target) {
  return withSumTerms(op.input.dtype, [&](auto terms) { return scanTask(op, terms, target); });
}

}  // namespace hipsort::gpu
