// Argsort of 64-bit keys in only the radix passes that their range needs. The vendor's sort takes
// its bits from the host, which can't see the range. So it always sorts the range's top 32 bits,
// and passes of our own first sort the digits below those, or end at once if there are none.
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/digit_pass.h"
#include "gpu/vendor/radix_sort.h"

namespace hipsort::gpu {
namespace {

// Counts the passes, and writes the vendor's input in the hope that there are none.
__global__ void __launch_bounds__(kPassThreads)
    measureRangeKernel(Launch launch, WideRow row, Planes to) {
  vendor::awaitPreviousKernel();
  const uint32_t known = subgroupMin(*row.passes);
  if (known == kPasses) return;
  const TileShare share(launch, row.width);
  uint64_t bits[kPassPer];
  share.read(bits, row.data);
  const uint64_t centre = row.centre();
  const uint64_t base = row.base(0);
  uint64_t distances = 0;
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) {
    if (i >= share.turns) continue;
    const uint64_t key = row.order.encode(bits[i]);
    distances |= key < centre ? ~(key - centre) : key - centre;
    if (known > 0) continue;
    to.high[share.column(i)] = static_cast<uint32_t>(key - base);
    to.indices[share.column(i)] = share.column(i);
  }
  const uint32_t own = lesser(ceilDiv(bitWidth(distances >> 31), kDigitBits), kPasses);
  const uint32_t needed = ~subgroupMin(~own);
  if (needed > known && threadIdx.x % kSubgroupLanes == 0) atomicMax(row.passes, needed);
}

}  // namespace

Task wideArgsort(const PartialSort& job, Context& context) {
  const auto reader = ItemReader<uint64_t>::of(job);
  const uint32_t width = reader.width;
  const uint32_t tiles = ceilDiv(width, kPassTile);
  const RadixSort<uint32_t> unplaced{{}, {}, true, static_cast<int>(width), 0, nullptr};
  Temporary query{};
  context.call("sizing a radix sort", [&] { return RadixSort(unplaced).run(query, nullptr); });
  ScratchLayout layout;
  const auto temporary = layout.add<std::byte>(std::max<size_t>(query.bytes, 1));
  const auto passes = layout.add<uint32_t>(1);
  const auto counts = layout.add<uint32_t>(size_t{kDigits} * tiles);
  const auto totals = layout.add<uint32_t>(kDigits);
  const std::array low{layout.add<uint32_t>(width), layout.add<uint32_t>(width)};
  const std::array high{layout.add<uint32_t>(width), layout.add<uint32_t>(width)};
  const auto spareIndices = layout.add<int32_t>(width);

  const auto sortRow = [=](Queue& queue, std::byte* scratch, size_t number) {
    int32_t* const output = job.indices + number * width;
    RadixSort<uint32_t> sort = unplaced;
    sort.keys = {high[0].in(scratch), high[1].in(scratch)};
    sort.payload = {output, spareIndices.in(scratch)};
    const WideRow row{reader.data + number * reader.stride, width, reader.order,
                      passes.in(scratch)};
    DigitPass pass{
        0,
        tiles,
        {low[0].in(scratch), sort.keys.current, reinterpret_cast<uint32_t*>(sort.payload.current)},
        {low[1].in(scratch), sort.keys.spare, reinterpret_cast<uint32_t*>(sort.payload.spare)},
        counts.in(scratch),
        totals.in(scratch)};
    queue.zero(row.passes, sizeof(uint32_t));
    queue.launchDependent(measureRangeKernel, {tiles, kPassThreads}, row, pass.from);
    for (; pass.number < kPasses; ++pass.number, std::swap(pass.from, pass.to)) {
      enqueueDigitPass(queue, row, pass);
    }
    Temporary placed{temporary.in(scratch), query.bytes};
    queue.onStream("a radix sort", [&](vendor::Stream stream) { return sort.run(placed, stream); });
    if (sort.payload.current != output)
      queue.copy(output, sort.payload.current, width * sizeof(int32_t));
  };
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            for (size_t row = 0; row < reader.rows; ++row) sortRow(queue, scratch, row);
          }};
}

}  // namespace hipsort::gpu
