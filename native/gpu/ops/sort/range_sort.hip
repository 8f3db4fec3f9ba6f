// Sorts long rows in one radix pass for each 8 bits of their keys' range. Only the device learns
// the range. If it is too wide, the passes end at once, and leave the rows to another sort.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/digit_pass.h"
#include "gpu/ops/sort/key_range.h"

namespace hipsort::gpu {
namespace {

// What the device decides once it knows the range. The two flags are later kernels' `skip`.
struct RangeChoice {
  KeyDigits digits;
  uint32_t isDone;    // Nothing is left for the other sort.
  uint32_t hasHeads;  // Nothing is left for the Marking step.
};

// Chooses the digits, and counts the first.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    chooseDigitsKernel(Launch launch, KeyArray<Key> keys, KeySurvey survey, uint32_t leastPasses,
                       uint32_t* heads, RangeChoice* choice) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const TileSpan span = survey.counts.spans.at(launch);
  const bool reports = launch.block() == 0 && threadIdx.x == 0;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (survey.isSkipped()) {
    if (reports) *choice = {{}, 1, 1};
    return;
  }
  const PackedRange range = survey.result(blockScan);
  const auto bits = static_cast<uint32_t>(range.bits);
  if (bits > survey.mostBits) {
    if (reports) *choice = {{}, 0, 0};
    return;
  }
  const uint32_t passes = greater(ceilDiv(bits, kDigitBits), leastPasses);
  const auto shift = static_cast<uint32_t>(range.droppedBits % (8 * sizeof(Word<Key>)));
  // The survey counted a byte of the keys without subtracting the least key. If it was the right
  // byte, those are the first digit's counts, rotated by that byte of the least key.
  const bool isCounted = range.droppedBits == survey.ofSample().equalLowBits;
  const KeyDigits digits{range.least, shift, passes, bits,
                         isCounted ? static_cast<uint32_t>((range.least >> shift) % kDigits) : 0};
  const bool marksHeads = heads != nullptr && passes == 1;
  if (reports) *choice = {digits, 1, marksHeads ? 1U : 0U};
  if (marksHeads) clearBits(heads, span);
  if (!isCounted) countFirstDigits(survey.counts, span, keys, digits);
}

template <class Key>
SkippableTask rangeSortOf(const PartialSort& job, unsigned mostPasses, const SkippableTask& other,
                          const Hardware& hardware, const Marking& marking) {
  const TileSpans spans = TileSpans::of(job.input.count, job.input.width, hardware);
  const size_t length = job.input.count * job.input.width;
  // Only one of the two sorts does any work, so they share their scratch.
  ScratchLayout layout;
  const auto summaries = layout.add<KeySummary>(spans.count() + 1);
  const auto countWords = layout.add<uint32_t>(DigitCounts::words(spans));
  const size_t itemWords = job.needsIndices() ? 2 * length : length;
  const auto evenItems = layout.add<uint32_t>(itemWords);
  const auto oddItems = layout.add<uint32_t>(mostPasses > 2 ? itemWords : 0);
  layout.add<std::byte>(other.scratchBytes - std::min(other.scratchBytes, layout.bytes()));
  const auto choiceInScratch = layout.add<RangeChoice>(1);

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch, const uint32_t* skip) {
            const KeyArray<Key> keys{static_cast<const Key*>(job.input.data), keyOrderOf<Key>(job)};
            const auto counts = DigitCounts::in(countWords.in(scratch), spans);
            const KeySurvey survey{counts, mostPasses * kDigitBits, summaries.in(scratch), skip};
            RangeChoice* const choice = choiceInScratch.in(scratch);
            // One pass can't both read the input and write over it.
            const uint32_t leastPasses = job.keys == job.input.data ? 2 : 1;

            survey.enqueue(queue, keys);
            queue.launchDependent(chooseDigitsKernel<Key>, spans.grid(), keys, survey, leastPasses,
                                  marking.heads, choice);
            const PassArrays arrays{&choice->digits,
                                    counts,
                                    {evenItems.in(scratch), oddItems.in(scratch)},
                                    job.needsIndices() ? indexBitsOf(job.input.width) : 0,
                                    job.keys != nullptr};
            const DigitPasses<Key, false> passes{
                keys, arrays, ItemWriter<Key>::of(job), {}, marking.heads};
            passes.enqueue(queue, mostPasses);
            if (other.enqueue) other.enqueue(queue, scratch, &choice->isDone);
            if (marking.heads != nullptr) marking.enqueue(queue, &choice->hasHeads);
          }};
}

}  // namespace

SkippableTask rangeSort(const PartialSort& job, unsigned mostPasses, const SkippableTask& other,
                        const Hardware& hardware, const Marking& marking) {
  return withUnsigned(bytesOf(job.input.dtype), [&]<class Key>(Key) {
    return rangeSortOf<Key>(job, mostPasses, other, hardware, marking);
  });
}

}  // namespace hipsort::gpu
