// Running sums. Only what a segment has in earlier spans is read twice.
#include "gpu/pipelines/operations.h"
#include "gpu/pipelines/spans.h"

namespace hipsort::gpu {
namespace {

template <class Terms>
__global__ void __launch_bounds__(kFoldThreads)
    scanSpanKernel(Launch launch, Spans<SumFold<Terms>> spans, bool exclusive, void* sums) {
  using Fold = SumFold<Terms>;
  using Total = typename Terms::Total;
  using Slot = Word<Total>;
  __shared__ Slot staged[kFoldTile];  // Elements, and then their sums.
  const auto termAt = [&](uint32_t slot) {
    return spans.fold.terms(static_cast<typename Terms::Bits>(staged[slot]));
  };
  const Extent span = spans.extentOf(launch.block());
  vendor::awaitPreviousKernel();
  const Part head = spans.parts.around(span.first);
  const Part tail = spans.parts.around(span.end - 1);

  Run<Fold> carried{spans.carriedInto(launch.block(), head), 0};
  for (size_t first = span.first; first < span.end; first += kFoldTile) {
    const Extent tile{first, lesser(first + kFoldTile, span.end)};
    const auto count = static_cast<uint32_t>(tile.end - first);
    const ThreadRun run(spans.parts, tile, head.number, tail.number);
    stageTile(staged, spans.data() + first, count);
    Run<Fold> own{0, 0};
    run.walk([&](uint32_t slot, const Part& /*part*/) { own.open += termAt(slot); },
             [&](const Part& /*part*/) { own = {0, 1}; });
    const auto prefix = scanRuns(carried, own);
    carried = prefix.total;

    auto sum = prefix.before.open;
    run.walk(
        [&](uint32_t slot, const Part& part) {
          const auto term = termAt(slot);
          const auto running = exclusive ? sum : sum + term;
          const auto total = static_cast<Total>(spans.parts.isSegment(part) ? running : term);
          staged[slot] = __builtin_bit_cast(Slot, total);
          sum += term;
        },
        [&](const Part& /*part*/) { sum = 0; });
    __syncthreads();
#pragma unroll 5
    for (uint32_t slot = threadIdx.x; slot < count; slot += kFoldThreads) {
      static_cast<Slot*>(sums)[first + slot] = staged[slot];
    }
  }
}

template <class Terms>
Task scanTask(const Scan& op, Terms terms, const Target& target) {
  using Fold = SumFold<Terms>;
  const auto unplaced = Spans<Fold>::of({terms}, op.input, target.hardware);
  return {unplaced.count * sizeof(typename Terms::Sum), [=](Queue& queue, std::byte* scratch) {
            Spans<Fold> spans = unplaced;
            spans.tails = reinterpret_cast<typename Terms::Sum*>(scratch);
            checkOffsets(queue, op.input);
            queue.launchFollower(foldEdgesKernel<Fold>, {spans.count - 1, kFoldThreads}, spans);
            queue.launchFollower(scanSpanKernel<Terms>, {spans.count, kFoldThreads}, spans,
                                 op.exclusive, op.sums);
          }};
}

}  // namespace

Task prepareTask(const Scan& op, const Target& target) {
  return withSumTerms(op.input.dtype, [&](auto terms) { return scanTask(op, terms, target); });
}

}  // namespace hipsort::gpu
