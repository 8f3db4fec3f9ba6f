// Sorts short segments side by side: each has a team of a block's threads.
#pragma once

#include "gpu/block/block_scan.h"
#include "gpu/block/distribution_sort.h"
#include "gpu/block/merge_sort.h"
#include "gpu/ops/ragged/partition.h"
#include "gpu/ops/ragged/segment_io.h"
#include "gpu/planner/tuning.h"

namespace hipsort::gpu {

template <class Key>
inline constexpr unsigned kShortSortThreads =
    std::min(512U, mostSortThreads(sizeof(Key), manyPerThread(sizeof(Key))));
template <class Key>
inline constexpr unsigned kLongestShortSort = 128 * manyPerThread(sizeof(Key));

// A segment that starts at a window's last thread must still end inside the block.
template <class Key>
Windows windowsOf(const RaggedSort& op, size_t longestShort) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  const auto threads =
      static_cast<uint32_t>(kShortSortThreads<Key> - std::min(longestShort, longestOf(op)) / kPer);
  return {ceilDiv<size_t>(op.input.length / kPer + op.input.count + 1, threads), threads, nullptr,
          kPer};
}

// A whole sort leaves what lies outside every segment in place.
template <class Key>
HIPSORT_DEVICE void copyOutside(const SegmentIo<Key>& io, size_t thread, size_t threads) {
  const RaggedSort& op = io.op;
  const size_t first = op.input.boundary(0);
  const size_t inside = op.input.boundary(op.input.count) - first;
  for (size_t i = thread; i < op.input.length - inside; i += threads) {
    const size_t at = i < first ? i : i + inside;
    if (op.indices != nullptr) op.indices[at] = static_cast<int32_t>(at);
    if (op.keys != nullptr) static_cast<Key*>(op.keys)[at] = io.data()[at];
    copyElement(op.payloadBytes, op.sortedPayload, at, op.payload, at);
  }
}

// The last segment from `low` on, and before `high`, that starts at or before `thread`; else `low`.
template <unsigned kPer>
HIPSORT_DEVICE size_t segmentAtThread(const Segments& segments, size_t low, size_t high,
                                      size_t thread) {
  for (auto span = static_cast<uint32_t>(high - low); span > 1; span -= span / 2) {
    if (Windows::threadOf(segments, low + span / 2, kPer) <= thread) low += span / 2;
  }
  return low;
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kShortSortThreads<Key>, sizeof(Key) == 8 ? 0 : 2)
    sortShortSegmentsKernel(Launch launch, SegmentIo<Key> io, const PartitionCounts* counts,
                            Windows windows, uint32_t longest, uint32_t blocks) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  __shared__ BlockScan::Shared scanShared;
  __shared__ uint32_t
      places[kShortSortThreads<Key>];  // Where a whole sort writes each thread's items.
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  BlockScan blockScan(scanShared);
  const Segments& input = io.op.input;
  vendor::awaitPreviousKernel();
  if (counts->bad != 0) return;
  if (io.op.k == 0) {
    copyOutside(io, launch.block() * kShortSortThreads<Key> + threadIdx.x,
                size_t{blocks} * kShortSortThreads<Key>);
  }
  if (counts->anyShort == 0) return;

  for (size_t window = launch.block(); window < windows.count; window += blocks) {
    const size_t first = windows.firstSegments[window];
    const size_t end = windows.firstSegments[window + 1];
    if (first == end) continue;
    const size_t origin = window * windows.threads;
    const auto startOf = [&](size_t number) {
      return static_cast<uint32_t>(Windows::threadOf(input, number, kPer) - origin);
    };
    const Segment segment =
        Segment::of(io.op, segmentAtThread<kPer>(input, first, end, origin + threadIdx.x));
    const uint32_t start = startOf(segment.number);
    const uint32_t thread = threadIdx.x - start;
    const uint32_t threads = segment.count <= longest ? ceilDiv(segment.count, kPer) : 0;
    Item<Key> items[kPer];
    if (thread < threads) io.read(items, segment, thread, threads, segment.count);
    // This barrier also ends the last window's writes.
    const uint32_t mostThreads = blockScan.unite(Range<uint32_t>{0, threads}).most;
    const bool areTiny = (end - first) * tuning::kDistributedFromWidth > windows.threads * kPer;
    DistributionSort<Key, kPer> sort(sorted, blockScan, {thread, threads});
    if (io.op.k == 0 && !areTiny &&
        sort.distribute(items, thread < threads, io.order,
                        {segment.base, segment.base + segment.count})) {
      sort.forEachRanked(segment.count,
                         [&](uint32_t rank, Item<Key> item) { io.write(segment, rank, item); });
      continue;
    }
    places[threadIdx.x] = thread < threads ? segment.base + thread * kPer : ~0U;
    mergeSort(items, sorted + start * kPer, thread, threads, mostThreads);

    if (io.op.k > 0) {
      io.writeTopK(first, static_cast<uint32_t>(end - first), longest,
                   [&](const Segment& own, uint32_t rank) {
                     return rank < own.count ? sorted[startOf(own.number) * kPer + rank]
                                             : Item<Key>::last();
                   });
      continue;
    }
    for (uint32_t slot = threadIdx.x; slot < kShortSortThreads<Key> * kPer;
         slot += kShortSortThreads<Key>) {
      const uint32_t place = places[slot / kPer];
      if (place != ~0U && !isPadding(sorted[slot])) io.write(place + slot % kPer, 0, sorted[slot]);
    }
  }
}

template <class Key>
void sortShortSegments(Queue& queue, const SegmentPartition& job, const Hardware& hardware) {
  const size_t copiers = job.op.input.length >> 16;
  const size_t blocks = residentBlocks(std::max(job.windows.count, copiers + 1), 24, hardware);
  queue.launchDependent(
      sortShortSegmentsKernel<Key>,
      {blocks, kShortSortThreads<Key>,
       distributionSortBytes(sizeof(Key), kShortSortThreads<Key> * manyPerThread(sizeof(Key)))},
      SegmentIo<Key>::of(job.op), job.counts, job.windows, job.longestShort,
      static_cast<uint32_t>(blocks));
}

}  // namespace hipsort::gpu
