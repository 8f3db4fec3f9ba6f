// Sorts a row by listing its runs, and then writing each one out.
#include "gpu/ops/sort/tally/row_spans.h"
#include "gpu/ops/sort/tally/tally.h"

namespace hipsort::gpu {
namespace {

// A subgroup takes consecutive places. Each thread finds the run that it has reached by binary
// search.
template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    fillRunsKernel(Launch launch, ListRuns list, RowSpans spans, Key* sorted,
                   const uint32_t* isListed) {
  const uint32_t each = spans.each / (kSpanThreads / kSubgroupLanes);
  const uint32_t first = spans.at(launch.block()).least + threadIdx.x / kSubgroupLanes * each;
  const Range<uint32_t> span{first, lesser(first + each, spans.length)};
  const auto* const starts = reinterpret_cast<const uint32_t*>(list.starts.indices);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (isListed != nullptr && *isListed == 0) return;
  // No run is empty, which bounds each search after the first.
  const auto runs = static_cast<uint32_t>(*list.starts.count);
  uint32_t run = 0;
  uint32_t end = 0;
  for (uint32_t place = span.least + threadIdx.x % kSubgroupLanes; place < span.most;) {
    for (uint32_t after = lesser(runs, run + 2 + place - end); run + 1 < after;) {
      const uint32_t probe = (run + after) / 2;
      const bool isReached = starts[probe] <= place;
      run = isReached ? probe : run;
      after = isReached ? after : probe;
    }
    const Key value = static_cast<const Key*>(list.lists.picked)[run];
    end = lesser(starts[run + 1], span.most);
    for (; place < end; place += kSubgroupLanes) sorted[place] = value;
  }
}

}  // namespace

Task sortByTally(const PartialSort& job, const SkippableTask& other, const Hardware& hardware) {
  const size_t keyBytes = bytesOf(job.input.dtype);
  // The hash table's key zero comes on top of its others.
  const size_t size = keyBytes <= 2 ? size_t{1} << 8 * keyBytes : kMostTalliedKeys + 1;
  const RowSpans spans = RowSpans::of(job.input.width, hardware);
  const auto taskFor = [=](int32_t* count, int32_t* starts, int32_t* counts, void* values) {
    const TallyJob tally{
        {job.input, job.order, nullptr, nullptr},
        {{nullptr, 0, size, count, nullptr, starts, size + 1, static_cast<int32_t>(spans.length)},
         {counts, job.input, 0, values}},
        job.zeros};
    const auto fill = [=](Queue& queue, std::byte* scratch, const uint32_t* isListed) {
      withUnsigned(keyBytes, [&]<class Key>(Key) {
        queue.launchDependent(fillRunsKernel<Key>, spans.grid(), tally.list, spans,
                              static_cast<Key*>(job.keys), isListed);
      });
      if (isListed != nullptr) other.enqueue(queue, scratch, isListed);
    };
    return tally.fitsHistogram()
               ? inSequence(histogram(tally, hardware), SkippableTask{0, fill}.always())
               : hashTally(tally, {other.scratchBytes, fill}, hardware);
  };
  ScratchLayout layout;
  const auto count = layout.add<int32_t>(1);
  const auto starts = layout.add<int32_t>(size + 1);
  const auto counts = layout.add<int32_t>(size);
  const auto values = layout.add<std::byte>(size * keyBytes);
  // A tally's scratch doesn't depend on where its lists are.
  const auto own = layout.add<std::byte>(taskFor(nullptr, nullptr, nullptr, nullptr).scratchBytes);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            taskFor(count.in(scratch), starts.in(scratch), counts.in(scratch), values.in(scratch))
                .enqueue(queue, own.in(scratch));
          }};
}

}  // namespace hipsort::gpu
