// Tallies a short row in one launch. Each block counts all of it, and then gives its results to the
// elements of one span. An element's place is the number of lesser keys and of earlier ties.
#include "gpu/ops/sort/tally/key_table.h"

namespace hipsort::gpu {
namespace {

template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    smallTallyKernel(Launch /*launch*/, RunWriter<Key> writer, Hashing hashing, RowSpans spans,
                     unsigned lanesLog2) {
  __shared__ Four<uint32_t> ownSlots[kSpanThreads / 4];
  const KeyArray<Key>& array = writer.array;
  const FindRuns& find = writer.job.find;
  const Range<uint32_t> span = spans.at(writer.blockPads() ? 0 : writer.blockOfRuns());
  const uint32_t size = span.most - span.least;
  auto& table = KeyTable<Key>::emptyInSharedMemory(hashing);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();

  // Count. The upper half of the table's numbers gets the elements before the span.
  const Key bits = array.data[span.least + lesser<uint32_t>(threadIdx.x, size - 1)];
  table.count(hashing, array, {0, spans.length}, span.least);
  auto* const slots = reinterpret_cast<uint32_t*>(ownSlots);
  slots[threadIdx.x] = threadIdx.x < size ? table.slotOf(hashing, array.order.encode(bits)) : 0;
  __syncthreads();
  if (writer.blockPads()) {  // The padding is short, so this is only the first block.
    return table.isFull(hashing) ? writer.fail(hashing.mostKeys())
                                 : writer.finish(table.distinctKeys());
  }
  if (table.isFull(hashing)) return;
  for (uint32_t slot = threadIdx.x; slot < hashing.slots; slot += kSpanThreads) {
    table.numbers[slot] += table.numbers[slot + kBoundedSlots];
  }
  __syncthreads();

  // Some lanes share each element.
  const uint32_t lanes = 1U << lanesLog2;
  const uint32_t lane = threadIdx.x & (lanes - 1);
  const uint32_t element = threadIdx.x >> lanesLog2;
  const uint32_t slot = slots[element];
  RunStart at = table.lesserThan(hashing, table.keys[slot], lane, lanes);
  uint32_t earlier = lane == 0 ? table.numbers[slot + kBoundedSlots] : 0;
  for (uint32_t first = 4 * lane; first < element; first += 4 * lanes) {
    const auto others = Four<uint32_t>::at(slots + first);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) earlier += first + i < element && others.values[i] == slot;
  }
  for (unsigned mask = 1; mask < lanes; mask *= 2) {
    at = {at.run + shuffleXor(at.run, mask), at.start + shuffleXor(at.start, mask)};
    earlier += shuffleXor(earlier, mask);
  }
  if (element < size && lane == 0) {
    const uint32_t position = span.least + element;
    const uint32_t count = table.numbers[slot];
    if (writer.givesOrder) {
      if (at.start + earlier < spans.length) find.indices[at.start + earlier] = position;
      if (earlier == 0) writer.writeFirst(at.run, position);
    } else if (find.ranked != nullptr) {
      find.rank.ranks[position] = find.rank.ofRun(at.run, at.start, at.start + count);
    }
    if (earlier == 0) writer.write(at, count, writer.givesOrder ? 0 : array.data[position]);
  }
}

}  // namespace

size_t smallTallyWork(const TallyJob& job, const Hardware& hardware) {
  constexpr size_t kComparisonsPerCount = 6;
  return job.find.input.width *
         (Hashing::of(job).slots + kComparisonsPerCount * hardware.computeUnits);
}

Task smallTally(const TallyJob& job, const Hardware& hardware) {
  const size_t length = job.find.input.width;
  const size_t each =
      std::clamp<size_t>(std::bit_ceil(ceilDiv<size_t>(length, hardware.computeUnits)),
                         kSpanThreads / kSubgroupLanes, kSpanThreads);
  const RowSpans spans = RowSpans::of(length, length, each);
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withUnsigned(bytesOf(job.find.input.dtype), [&]<class Key>(Key) {
              const auto writer = RunWriter<Key>::of(job, hardware);
              const Grid grid{writer.blocksWith(spans.count), kSpanThreads, sizeof(KeyTable<Key>)};
              queue.launchDependent(smallTallyKernel<Key>, grid, writer, Hashing::of(job), spans,
                                    std::countr_zero(kSpanThreads / each));
            });
          }};
}

}  // namespace hipsort::gpu
