// Sorts short segments side by side: each has a team of a block's threads.
#pragma once

#include <bit>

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

// Small blocks wait less at barriers, but one must hold several segments to be well filled.
template <class Key>
unsigned shortSortThreads(const Segments& input) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  const size_t forSeveral = tuning::kSegmentsPerBlock * input.length / (input.count + 1) / kPer;
  return static_cast<unsigned>(std::clamp<size_t>(
      std::bit_ceil(forSeveral), kLongestShortSort<Key> / kPer, kShortSortThreads<Key>));
}

// While the device has room for more blocks, a window's segments usually fit the smallest at once.
template <class Key>
Windows windowsOf(const RaggedSort& op, const Hardware& hardware) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  const size_t threads = op.input.length / kPer + op.input.count + 1;
  const size_t count =
      residentBlocks(ceilDiv<size_t>(threads, kLongestShortSort<Key> / kPer - 16),
                     tuning::kShortSortThreadsPerUnit / shortSortThreads<Key>(op.input), hardware);
  return {count, static_cast<uint32_t>(ceilDiv(threads, count)), kPer};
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
                            Windows windows, uint32_t longest, float distributedFrom) {
  constexpr unsigned kPer = manyPerThread(sizeof(Key));
  __shared__ BlockScan::Shared scanShared;
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  // The first thread of each segment, and how far a whole sort moves each thread's slots.
  auto* const starts = reinterpret_cast<uint32_t*>(
      vendor::launchShared() + distributionSortBytes(sizeof(Key), blockDim.x * kPer));
  uint32_t* const shifts = starts + blockDim.x;
  constexpr uint32_t kUnused = 1U << 31;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (counts->bad != 0) return;
  if (io.op.k == 0) {
    copyOutside(io, launch.block() * blockDim.x + threadIdx.x, windows.count * blockDim.x);
  }
  if (counts->anyShort == 0) return;

  const auto threadsFor = [&](const Segment& segment) {
    return segment.count <= longest ? ceilDiv(segment.count, kPer) : 0;
  };

  const Range<uint32_t> window = windows.segments[launch.block()];
  SegmentBatch batch{};
  for (uint32_t first = window.least; first < window.most; first += batch.size) {
    const uint32_t offered = lesser<uint32_t>(blockDim.x, window.most - first);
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
    const bool areTiny =
        static_cast<float>(batch.size) * distributedFrom > static_cast<float>(batch.usedThreads);
    DistributionSort<Key, kPer> sort(sorted, blockScan, {thread, threads});
    if (io.op.k == 0 && !areTiny &&
        sort.distribute(items, thread < threads, io.order,
                        {segment.first, segment.first + segment.count})) {
      io.withSegment(segment, 0,
                     [&](const auto& write) { sort.forEachRanked(segment.count, write); });
      continue;
    }
    shifts[threadIdx.x] = thread < threads ? segment.first - start * kPer : kUnused;
    mergeSort(items, sorted + start * kPer, thread, threads, batch.mostThreads);

    if (io.op.k > 0) {
      io.writeTopK(first, batch.size, longest, [&](const Segment& own, uint32_t rank) {
        return rank < own.count ? sorted[starts[own.number - first] * kPer + rank]
                                : Item<Key>::last();
      });
      continue;
    }
    io.withSegment({}, 0, [&](const auto& write) {
#pragma unroll 4
      for (uint32_t slot = threadIdx.x; slot < blockDim.x * kPer; slot += blockDim.x) {
        const uint32_t shift = shifts[slot / kPer];
        if (shift != kUnused && !isPadding(sorted[slot])) write(slot + shift, sorted[slot]);
      }
    });
  }
}

template <class Key>
void sortShortSegments(Queue& queue, const SegmentPartition& job, const Hardware& hardware) {
  const size_t threads = shortSortThreads<Key>(job.op.input);
  const size_t sharedBytes =
      distributionSortBytes(sizeof(Key), threads * manyPerThread(sizeof(Key))) +
      2 * sizeof(uint32_t) * threads;
  queue.launchDependent(sortShortSegmentsKernel<Key>,
                        {job.windows.count, static_cast<unsigned>(threads), sharedBytes},
                        SegmentIo<Key>::of(job.op), job.counts, job.windows, job.longestShort,
                        static_cast<float>(hardware.sizeAt("distributionSort")));
}

}  // namespace hipsort::gpu
