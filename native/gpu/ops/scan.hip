// Running sums. Only what a segment has in earlier spans is read twice.
#include "gpu/ops/even_share.h"
#include "ops/scan.h"

namespace hipsort::gpu {
namespace {

template <class Terms>
__global__ void __launch_bounds__(kReduceThreads)
    scanSpanKernel(Launch launch, EvenShare<SumReducer<Terms>> spans, bool exclusive, void* sums,
                   ErrorWord* overflow) {
  using Reducer = SumReducer<Terms>;
  using Total = typename Terms::Total;
  using Slot = Word<Total>;
  __shared__ Slot staged[kReduceTile];  // Elements, and then their sums.
  const IndexRange span = spans.rangeOf(launch.block());
  vendor::awaitPreviousKernel();
  const Part head = spans.parts.around(span.first);
  const Part tail = spans.parts.around(span.end - 1);

  SegmentedPartial<Reducer> carried{spans.carriedInto(launch.block(), head), 0};
  for (size_t first = span.first; first < span.end; first += kReduceTile) {
    const IndexRange tile{first, lesser(first + kReduceTile, span.end)};
    const auto count = static_cast<uint32_t>(tile.end - first);
    const ThreadRun run(spans.parts, tile, head, tail.number);
    const uint32_t counts = run.bitsIn(spans.valid.words);
    const auto termAt = [&](unsigned i) {
      const Slot bits = (counts >> i & 1) != 0 ? staged[run.first + i] : 0;
      return spans.reducer.terms(static_cast<typename Terms::Bits>(bits));
    };
    stageTile(staged, spans.data() + first, count);
    // With a bit for each element, the loops below need no branch.
    uint32_t ends = 0;
    uint32_t outside = 0;
    run.forEachPart([&](const Part& part, uint32_t from, uint32_t to, bool closes) {
      if (closes) ends |= 1U << (to - 1 - run.first);
      if (!spans.parts.isSegment(part)) outside |= ((1U << (to - from)) - 1) << (from - run.first);
    });
    SegmentedPartial<Reducer> own{0, ends};
#pragma unroll
    for (unsigned i = 0; i < kRunElements; ++i) {
      own.open = (ends >> i & 1) != 0 ? 0 : own.open + termAt(i);
    }
    // Past the array's end lie repeats of its last element. No sum that includes them is stored.
    const auto prefix = segmentedScan(carried, own);
    carried = prefix.total;

    auto sum = prefix.before.open;
    uint32_t wrapped = 0;
#pragma unroll
    for (unsigned i = 0; i < kRunElements; ++i) {
      const auto term = termAt(i);
      const auto through = sum + term;
      const auto total = static_cast<Total>((outside >> i & 1) != 0 ? term
                                            : exclusive             ? sum
                                                                    : through);
      staged[run.first + i] = __builtin_bit_cast(Slot, total);
      if (overflowed(spans.reducer.terms, sum, through) && run.first + i < run.end)
        wrapped |= 1U << i;
      sum = (ends >> i & 1) != 0 ? 0 : through;
    }
    // Only sums that are stored have to fit.
    if ((wrapped & ~outside & (exclusive ? ~ends : ~0U)) != 0)
      reportError(overflow, errorWordOf(0));
    __syncthreads();
#pragma unroll 5
    for (uint32_t slot = threadIdx.x; slot < count; slot += kReduceThreads) {
      static_cast<Slot*>(sums)[first + slot] = staged[slot];
    }
  }
}

template <class Terms>
Task scanTask(const Scan& op, Terms terms, const Target& target) {
  using Reducer = SumReducer<Terms>;
  const auto unplaced = EvenShare<Reducer>::of({terms}, op.input, {op.valid}, target.hardware);
  return {unplaced.count * sizeof(typename Terms::Sum), [=](Queue& queue, std::byte* scratch) {
            EvenShare<Reducer> spans = unplaced;
            spans.tails = reinterpret_cast<typename Terms::Sum*>(scratch);
            checkOffsets(queue, op.input);
            queue.launchDependent(reduceEdgesKernel<Reducer>, {spans.count - 1, kReduceThreads},
                                  spans);
            queue.launchDependent(scanSpanKernel<Terms>, {spans.count, kReduceThreads}, spans,
                                  op.exclusive, op.sums, op.overflow);
          }};
}

}  // namespace

Task prepare(const Scan& op, const Target& target) {
  return withSumTerms(op.input.dtype, [&](auto terms) { return scanTask(op, terms, target); });
}

}  // namespace hipsort::gpu
