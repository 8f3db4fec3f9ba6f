// The kernel of a KeySurvey. Each block summarises the keys of one span.
#include "gpu/ops/sort/key_range.h"

namespace hipsort::gpu {
namespace {

// `differences` has a bit wherever one of the keys differs from the array's first.
HIPSORT_DEVICE KeySummary summaryOf(uint64_t least, uint64_t most, uint64_t differences) {
  return {least, most, differences == 0 ? 63 : bitWidth(differences & -differences) - 1};
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    surveyKeysKernel(Launch launch, KeyArray<Key> array, KeySurvey survey) {
  using W = Word<Key>;
  __shared__ DigitCounter::Shared counters;
  __shared__ uint32_t isTooWide[2];  // Tiles take turns, as for the counters.
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const TileSpans& spans = survey.counts.spans;
  const TileSpan span = spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (survey.isSkipped()) return;
  const W head = array.order.encode(array.data[0]);
  const W drawn = array.sample(spans.rows * spans.width);
  if (threadIdx.x < 2) isTooWide[threadIdx.x] = 0;
  DigitCounter counter(counters, survey.counts, span);

  // The sample shows most wide ranges at once, and predicts where the lowest digit lies.
  W differences = drawn ^ head;
  const KeySummary sample =
      summaryOf(lesser(drawn, head), greater(drawn, head), differences).united(blockScan);
  if (launch.block() == 0 && threadIdx.x == 0) survey.ofSample() = sample;
  if (sample.range().bits > survey.mostBits) {
    if (threadIdx.x == 0) survey.summaries[launch.block()] = sample;
    return;
  }
  const uint32_t shift = sample.equalLowBits % (8 * sizeof(W));
  auto least = static_cast<W>(sample.least);
  auto most = static_cast<W>(sample.most);
  const auto summary = [&] { return summaryOf(least, most, differences); };

  W keys[kSpanPer];
  TileShare(span.first, span.end).read(keys, array.data);
  unsigned turn = 0;
  for (size_t first = span.first; first < span.end; turn ^= 1) {
    array.encode(keys);
#pragma unroll
    for (const W key : keys) {
      least = lesser(least, key);
      most = greater(most, key);
      differences |= key ^ head;
    }
    const bool counts = survey.counts.ofTiles != nullptr;
    if (summary().range().bits > survey.mostBits) {
      if (!counts) break;
      isTooWide[turn] = 1;
    }
    if (counts)
      counter.add(TileShare(first, span.end), [&](unsigned i) { return keys[i] >> shift; });
    first += kSpanTile;
    if (first < span.end) TileShare(first, span.end).read(keys, array.data);
    if (counts) counter.endTile();
    if (counts && isTooWide[turn] != 0) break;
  }

  const KeySummary all = summary().united(blockScan);
  if (threadIdx.x == 0) survey.summaries[launch.block()] = all;
}

}  // namespace

template <class Key>
void KeySurvey::enqueue(Queue& queue, KeyArray<Key> keys) const {
  queue.launchDependent(surveyKeysKernel<Key>, counts.spans.grid(), keys, *this);
}

template void KeySurvey::enqueue(Queue&, KeyArray<uint8_t>) const;
template void KeySurvey::enqueue(Queue&, KeyArray<uint16_t>) const;
template void KeySurvey::enqueue(Queue&, KeyArray<uint32_t>) const;
template void KeySurvey::enqueue(Queue&, KeyArray<uint64_t>) const;

}  // namespace hipsort::gpu
