// Sorts short segments side by side: each has a team of a block's threads.
#pragma once

#include <bit>

#include "gpu/block/block_scan.h"
#include "gpu/block/distribution_sort.h"
#include "gpu/block/merge_sort.h"
#include "gpu/ops/ragged/partition.h"
#include "gpu/ops/ragged/segment_io.h"

namespace hipsort::gpu {

template <class Key>
inline constexpr unsigned kShortSortThreads =
    std::min(512U, mostSortThreads(sizeof(Key), manyPerThread(sizeof(Key))));
template <class Key>
inline constexpr unsigned kLongestShortSort = 128 * manyPerThread(sizeof(Key));

// The segments that start in one window usually fit the smallest block together.
template <class Key>
Windows windowsOf(const RaggedSort& op) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  constexpr uint32_t kThreads = kLongestShortSort<Key> / kPer - 16;
  return {ceilDiv<size_t>(op.input.length / kPer + op.input.count + 1, kThreads), kThreads, nullptr,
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

// As many consecutive segments as a block has threads for. Long ones take no thread.
struct SegmentBatch {
  uint32_t size;
  uint32_t usedThreads;  // Roughly.
  uint32_t mostThreads;  // Of one segment.

  // `threads` is what the thread's own segment needs, of the `offered` ones. It leaves the first
  // thread of each in `starts`. The whole block calls it, and its first barrier frees `starts`.
  static HIPSORT_DEVICE SegmentBatch pack(uint32_t threads, uint32_t offered, uint32_t* starts,
                                          BlockScan& blockScan) {
    const Prefix<uint32_t> prefix = blockScan.scan(threads);
    starts[threadIdx.x] = prefix.before;
    const bool fits = prefix.before + threads <= blockDim.x;
    const auto all =
        blockScan.unite(Range<uint32_t>{fits ? offered : threadIdx.x, fits ? threads : 0});
    return {all.least, lesser<uint32_t>(prefix.total, blockDim.x), all.most};
  }

  // The last segment that starts at or before the thread.
  HIPSORT_DEVICE uint32_t ownSegment(const uint32_t* starts) const {
    uint32_t number = 0;
    for (uint32_t span = size; span > 1; span -= span / 2) {
      if (starts[number + span / 2] <= threadIdx.x) number += span / 2;
    }
    return number;
  }
};

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kShortSortThreads<Key>, sizeof(Key) == 8 ? 0 : 2)
    sortShortSegmentsKernel(Launch launch, SegmentIo<Key> io, const PartitionCounts* counts,
                            Windows windows, uint32_t longest, uint32_t blocks,
                            float distributedFrom) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  __shared__ BlockScan::Shared scanShared;
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  // The first thread of each segment, and where a whole sort writes each thread's items.
  auto* const starts = reinterpret_cast<uint32_t*>(
      vendor::launchShared() + distributionSortBytes(sizeof(Key), blockDim.x * kPer));
  uint32_t* const places = starts + blockDim.x;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (counts->bad != 0) return;
  if (io.op.k == 0) {
    copyOutside(io, launch.block() * blockDim.x + threadIdx.x, size_t{blocks} * blockDim.x);
  }
  if (counts->anyShort == 0 || windows.count == 0) return;

  const auto threadsFor = [&](const Segment& segment) {
    return segment.count <= longest ? ceilDiv(segment.count, kPer) : 0;
  };

  // Each block takes the segments that start in a run of windows.
  const size_t end = windows.firstSegments[(launch.block() + 1) * windows.count / blocks];
  SegmentBatch batch{};
  for (size_t first = windows.firstSegments[launch.block() * windows.count / blocks]; first < end;
       first += batch.size) {
    const auto offered = static_cast<uint32_t>(lesser<size_t>(blockDim.x, end - first));
    batch = SegmentBatch::pack(
        threadIdx.x < offered ? threadsFor(Segment::of(io.op, first + threadIdx.x)) : 0, offered,
        starts, blockScan);
    if (batch.mostThreads == 0 && io.op.k == 0) continue;
    const uint32_t inBatch = batch.ownSegment(starts);
    const Segment segment = Segment::of(io.op, first + inBatch);
    const uint32_t start = starts[inBatch];
    const uint32_t thread = threadIdx.x - start;
    const uint32_t threads = threadsFor(segment);
    Item<Key> items[kPer];
    if (thread < threads) io.read(items, segment, thread, threads, segment.count);
    const bool areTiny = static_cast<float>(batch.size) * distributedFrom >
                         static_cast<float>(batch.usedThreads * kPer);
    DistributionSort<Key, kPer> sort(sorted, blockScan, {thread, threads});
    if (io.op.k == 0 && !areTiny &&
        sort.distribute(items, thread < threads, io.order,
                        {segment.base, segment.base + segment.count})) {
      sort.forEachRanked(segment.count,
                         [&](uint32_t rank, Item<Key> item) { io.write(segment, rank, item); });
      continue;
    }
    places[threadIdx.x] = thread < threads ? segment.base + thread * kPer : ~0U;
    mergeSort(items, sorted + start * kPer, thread, threads, batch.mostThreads);

    if (io.op.k > 0) {
      io.writeTopK(first, batch.size, longest, [&](const Segment& own, uint32_t rank) {
        return rank < own.count ? sorted[starts[own.number - first] * kPer + rank]
                                : Item<Key>::last();
      });
      continue;
    }
    for (uint32_t slot = threadIdx.x; slot < blockDim.x * kPer; slot += blockDim.x) {
      const uint32_t place = places[slot / kPer];
      if (place != ~0U && !isPadding(sorted[slot])) io.write(place + slot % kPer, 0, sorted[slot]);
    }
  }
}

template <class Key>
void sortShortSegments(Queue& queue, const SegmentPartition& job, const Hardware& hardware) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  const Segments& input = job.op.input;
  // Small blocks wait less at barriers, but one must hold several segments to be well filled.
  const size_t forSeveral = 5 * input.length / (input.count + 1) / kPer;
  const auto threads = static_cast<unsigned>(std::clamp<size_t>(
      std::bit_ceil(forSeveral), kLongestShortSort<Key> / kPer, kShortSortThreads<Key>));
  const size_t copiers = (input.length >> 16) + 1;
  const size_t blocks =
      residentBlocks(std::max(job.windows.count, copiers), 4096 / threads, hardware);
  queue.launchDependent(
      sortShortSegmentsKernel<Key>,
      {blocks, threads,
       distributionSortBytes(sizeof(Key), size_t{threads} * kPer) + 2 * sizeof(uint32_t) * threads},
      SegmentIo<Key>::of(job.op), job.counts, job.windows, job.longestShort,
      static_cast<uint32_t>(blocks), static_cast<float>(hardware.sizeAt("distributionSort")));
}

}  // namespace hipsort::gpu
