// Sorts long rows in one radix pass for each 8 bits of their keys' range. Only the device learns
// the range. If it is too wide, the passes end at once, and leave the rows to another sort.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/digit_pass.h"
#include "gpu/ops/sort/key_range.h"

namespace hipsort::gpu {
namespace {

struct RangeChoice {
  KeyDigits digits;
  uint32_t isDone;  // Nothing is left for the other sort.
};

// Chooses the digits, and counts the first.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    chooseDigitsKernel(Launch launch, KeyArray<Key> keys, KeySurvey survey, uint32_t leastPasses,
                       RangeChoice* choice) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const TileSpan span = survey.counts.spans.at(launch);
  const bool reports = launch.block() == 0 && threadIdx.x == 0;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (survey.isSkipped()) {
    if (reports) *choice = {{}, 1};
    return;
  }
  const PackedRange range = survey.result(blockScan);
  const auto bits = static_cast<uint32_t>(range.bits);
  if (bits > survey.mostBits) {
    if (reports) *choice = {{}, 0};
    return;
  }
  const uint32_t passes = greater(ceilDiv(bits, kDigitBits), leastPasses);
  const auto shift = static_cast<uint32_t>(bits == 0 ? 0 : range.droppedBits);
  // With no shift, a key's lowest byte decides its first digit, and the survey has counted those.
  const KeyDigits digits{range.least, shift, passes,
                         shift == 0 ? static_cast<uint32_t>(range.least % kDigits) : 0};
  if (reports) *choice = {digits, 1};
  if (shift != 0) countFirstDigits(survey.counts, span, keys, digits);
}

template <class Key>
SkippableTask rangeSortOf(const PartialSort& job, unsigned mostPasses, const SkippableTask& other,
                          const Hardware& hardware) {
  const TileSpans spans = TileSpans::of(job.input.count, job.input.width, hardware);
  const size_t length = job.input.count * job.input.width;
  // Only one of the two sorts does any work, so they share their scratch.
  ScratchLayout layout;
  const auto summaries = layout.add<KeySummary>(spans.count());
  const auto countWords = layout.add<uint32_t>(DigitCounts::words(spans));
  const auto evenCodes = layout.add<uint32_t>(length);
  const auto oddCodes = layout.add<uint32_t>(mostPasses > 2 ? length : 0);
  const bool hasIndices = job.needsIndices();
  const auto evenIndices = layout.add<uint32_t>(hasIndices && job.indices == nullptr ? length : 0);
  const auto oddIndices = layout.add<uint32_t>(hasIndices ? length : 0);
  layout.add<std::byte>(other.scratchBytes - std::min(other.scratchBytes, layout.bytes()));
  const auto choiceInScratch = layout.add<RangeChoice>(1);

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch, const uint32_t* skip) {
            const KeyArray<Key> keys{static_cast<const Key*>(job.input.data), keyOrderOf<Key>(job)};
            const auto counts = DigitCounts::in(countWords.in(scratch), spans);
            const KeySurvey survey{counts, mostPasses * kDigitBits, summaries.in(scratch), skip};
            RangeChoice* const choice = choiceInScratch.in(scratch);
            Planes indices{reinterpret_cast<uint32_t*>(job.indices), oddIndices.in(scratch)};
            if (hasIndices && job.indices == nullptr) indices.even = evenIndices.in(scratch);
            // One pass can't both read the input and write over it.
            const uint32_t leastPasses = job.keys == job.input.data ? 2 : 1;

            survey.enqueue(queue, keys);
            queue.launchDependent(chooseDigitsKernel<Key>, spans.grid(), keys, survey, leastPasses,
                                  choice);
            const DigitPasses<Key, false> passes{keys,
                                                 &choice->digits,
                                                 counts,
                                                 {evenCodes.in(scratch), oddCodes.in(scratch)},
                                                 indices,
                                                 {},
                                                 ItemWriter<Key>::of(job)};
            passes.enqueue(queue, mostPasses);
            if (other.enqueue) other.enqueue(queue, scratch, &choice->isDone);
          }};
}

}  // namespace

SkippableTask rangeSort(const PartialSort& job, unsigned mostPasses, const SkippableTask& other,
                        const Hardware& hardware) {
  return withUnsigned(bytesOf(job.input.dtype), [&]<class Key>(Key) {
    return rangeSortOf<Key>(job, mostPasses, other, hardware);
  });
}

}  // namespace hipsort::gpu
