// Argsort of 64-bit keys in only the radix passes that their range needs. The vendor's sort takes
// its bits from the host, which can't see the range. So it always sorts the range's top 32 bits,
// and passes of our own first sort the digits below those, or end at once if there are none.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/digit_pass.h"
#include "gpu/vendor/radix_sort.h"

namespace hipsort::gpu {
namespace {

// Keys are measured from a base below the first one, so that no kernel has to find their least.
struct WideRow {
  KeyArray<uint64_t> keys;
  uint32_t* passes;  // Every key is within 2^(31 + 8 × passes) of the centre. It starts as zero.

  // Rounded, so that the top digit of a small range is the same in every key.
  HIPSORT_DEVICE uint64_t centre() const { return keys.order.encode(keys.data[0]) >> 24 << 24; }

  HIPSORT_DEVICE uint64_t base(unsigned count) const {
    return count == kMostPasses ? 0 : centre() - (uint64_t{1} << (31 + kDigitBits * count));
  }
};

// Counts the passes, and writes the vendor's input in the hope that there are none.
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    measureRangeKernel(Launch launch, WideRow row, TileSpans spans, uint32_t* highWords,
                       uint32_t* indices) {
  const TileSpan span = spans.at(launch);
  vendor::awaitPreviousKernel();
  const uint64_t centre = row.centre();
  const uint64_t base = row.base(0);
  uint32_t passes = 0;
  for (size_t first = span.first; first < span.end && passes < kMostPasses; first += kSpanTile) {
    const TileShare share(first, span.end);
    uint64_t keys[kSpanPer];
    row.keys.read(keys, share);
    uint64_t distances = 0;
#pragma unroll
    for (const uint64_t key : keys) distances |= key < centre ? ~(key - centre) : key - centre;
    passes = greater(passes, lesser(ceilDiv(bitWidth(distances >> 31), kDigitBits), kMostPasses));
    if (passes > 0) continue;
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const auto column = static_cast<uint32_t>(first) + TileShare::column(i);
      if (!share.has(i)) continue;
      highWords[column] = static_cast<uint32_t>(keys[i] - base);
      indices[column] = column;
    }
  }
  passes = ~subgroupMin(~passes);
  if (passes > 0 && threadIdx.x % kSubgroupLanes == 0) atomicMax(row.passes, passes);
}

__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    countLowestDigitsKernel(Launch launch, WideRow row, DigitCounts counts, KeyDigits* chosen) {
  const TileSpan span = counts.spans.at(launch);
  vendor::awaitPreviousKernel();
  const KeyDigits digits{row.base(*row.passes), 0, *row.passes, kDigitBits * *row.passes, 0};
  if (launch.block() == 0 && threadIdx.x == 0) *chosen = digits;
  if (digits.passes > 0) countFirstDigits(counts, span, row.keys, digits);
}

}  // namespace

Task wideArgsort(const PartialSort& job, const Target& target) {
  const size_t width = job.input.width;
  const TileSpans spans = TileSpans::of(1, width, target.hardware);
  const RadixSort<uint32_t> unplaced{{}, {}, true, static_cast<int>(width), 0, nullptr};
  Temporary query{};
  target.context.call("sizing a radix sort",
                      [&] { return RadixSort(unplaced).run(query, nullptr); });
  ScratchLayout layout;
  const auto temporary = layout.add<std::byte>(std::max<size_t>(query.bytes, 1));
  const auto digits = layout.add<KeyDigits>(1);
  const auto countWords = layout.add<uint32_t>(DigitCounts::words(spans));
  const auto passCount = layout.add<uint32_t>(1);
  const std::array items{layout.add<uint32_t>(width), layout.add<uint32_t>(width)};
  const std::array rests{layout.add<uint64_t>(width), layout.add<uint64_t>(width)};

  const auto sortRow = [=](Queue& queue, std::byte* scratch, size_t number) {
    int32_t* const output = job.indices + number * width;
    const auto* const data = static_cast<const uint64_t*>(job.input.data);
    const WideRow row{{data + number * job.input.stride, keyOrderOf<uint64_t>(job)},
                      passCount.in(scratch)};
    ItemWriter<uint64_t> writer{};
    writer.indices = output;
    const DigitPasses<uint64_t, true> passes{row.keys,
                                             {digits.in(scratch),
                                              DigitCounts::in(countWords.in(scratch), spans),
                                              {items[0].in(scratch), items[1].in(scratch)},
                                              0,
                                              true},
                                             writer,
                                             {rests[0].in(scratch), rests[1].in(scratch)}};
    auto* const highWords = reinterpret_cast<uint32_t*>(passes.rests.even);
    queue.zero(row.passes, sizeof(uint32_t));
    queue.launchDependent(measureRangeKernel, spans.grid(), row, spans, highWords,
                          reinterpret_cast<uint32_t*>(output));
    queue.launchDependent(countLowestDigitsKernel, spans.grid(), row, passes.arrays.counts,
                          digits.in(scratch));
    passes.enqueue(queue, kMostPasses);

    RadixSort<uint32_t> sort = unplaced;
    sort.keys = {highWords, passes.arrays.items.odd};
    sort.payload = {output, reinterpret_cast<int32_t*>(passes.arrays.items.even)};
    Temporary placed{temporary.in(scratch), query.bytes};
    queue.onStream("a radix sort", [&](vendor::Stream stream) { return sort.run(placed, stream); });
    if (sort.payload.current != output)
      queue.copy(output, sort.payload.current, width * sizeof(int32_t));
  };
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            for (size_t row = 0; row < job.input.count; ++row) sortRow(queue, scratch, row);
          }};
}

}  // namespace hipsort::gpu
