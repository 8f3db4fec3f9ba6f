// Segmented merge sort. Short segments share blocks. A longer one is sorted in tiles, which are
// then merged along their merge paths, in as many passes as its own length needs. Where most are
// long, the sample sort takes them all instead.
#include <utility>

#include "gpu/block/block_sort.h"
#include "gpu/ops/ragged/algorithms.h"
#include "gpu/ops/ragged/short_sort.h"
#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMergeThreads = 256;
template <class Key>
constexpr unsigned kMergeTile = kMergeThreads * manyPerThread(sizeof(Key));

template <class Key>
struct MergePass {
  const PartitionCounts* counts;
  PieceList tiles;
  uint32_t blocks;
  uint32_t run;   // The length of the runs that it merges, or zero for the sort of the tiles.
  uint32_t kept;  // Of each run: a top-k needs no more than whole tiles that cover k.
  const Item<Key>* from;
  Item<Key>* to;

  // Writes the item of this rank in its segment: as a result, if the segment is now one run.
  HIPSORT_DEVICE void write(const SegmentIo<Key>& io, const Segment& segment, uint32_t rank,
                            Item<Key> item) const {
    if (!finishes(segment)) {
      to[segment.first + rank] = item;
    } else if (io.op.k == 0 || rank < io.op.k) {
      io.write(segment, rank, item);
    }
  }

  // The block whose items end at the segment's end fills up a top-k of too few elements.
  HIPSORT_DEVICE void fillUp(const SegmentIo<Key>& io, const Segment& segment, uint32_t end) const {
    if (!finishes(segment) || end != segment.count) return;
    for (size_t rank = size_t{end} + threadIdx.x; rank < io.op.k; rank += kMergeThreads) {
      io.write(segment, rank, Item<Key>::last());
    }
  }

  HIPSORT_DEVICE bool finishes(const Segment& segment) const {
    return segment.count <= greater<size_t>(size_t{2} * run, kMergeTile<Key>);
  }
};

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMergeThreads, sizeof(Key) == 8 ? 2 : 4)
    sortTilesKernel(Launch launch, SegmentIo<Key> io, MergePass<Key> pass) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (pass.counts->bad != 0) return;
  for (size_t number = launch.block(); number < *pass.tiles.size; number += pass.blocks) {
    const SegmentPiece tile = pass.tiles.pieces[number];
    const Segment segment = Segment::of(io.op, tile.segment);
    const uint32_t start = tile.number * kMergeTile<Key>;
    const uint32_t count = lesser(kMergeTile<Key>, segment.count - start);
    const uint32_t threads = ceilDiv(count, manyPerThread(sizeof(Key)));
    Item<Key> items[manyPerThread(sizeof(Key))];
    if (threadIdx.x < threads) io.read(items, segment, start + threadIdx.x, threads, start + count);
    const uint32_t firstIndex = segment.base + start;
    const BlockSort<Key, manyPerThread(sizeof(Key))> sort(
        items, count, io.order, {firstIndex, firstIndex + count}, blockScan);
    sort.forEachRanked(
        count, [&](uint32_t rank, Item<Key> item) { pass.write(io, segment, start + rank, item); });
    pass.fillUp(io, segment, start + count);
    __syncthreads();
  }
}

template <class T>
struct SortedRun {
  const T* items;
  uint32_t count;
};

// How many of the first `taken` merged items come from `a`. Each lane of a subgroup makes one probe
// a round, since a round takes as long as a read from memory.
template <class T>
HIPSORT_DEVICE uint32_t searchMergePath(SortedRun<T> a, SortedRun<T> b, uint32_t taken,
                                        uint32_t run) {
  uint32_t low = taken - lesser(taken, b.count);
  uint32_t high = lesser(taken, a.count);
  for (uint32_t span = run; span > 0; span /= kSubgroupLanes) {
    const uint32_t step = (high - low) / kSubgroupLanes + 1;
    const uint32_t probe = low + (threadIdx.x % kSubgroupLanes + 1) * step - 1;
    low +=
        step * subgroupSum(probe < high && a.items[probe] < b.items[taken - 1 - probe] ? 1U : 0U);
    high = lesser(high, low + step - 1);
  }
  return low;
}

// What one tile of a pass merges. It has nothing where the segment is one run already.
template <class T>
struct MergeTile {
  Segment segment;
  uint32_t start;
  SortedRun<T> a;
  SortedRun<T> b;
};

// A whole subgroup calls it.
template <class Key>
HIPSORT_DEVICE MergeTile<Item<Key>> planMergeTile(const SegmentIo<Key>& io,
                                                  const MergePass<Key>& pass, SegmentPiece tile) {
  const Segment segment = Segment::of(io.op, tile.segment);
  const uint32_t start = tile.number * kMergeTile<Key>;
  const uint32_t pair = start / pass.run / 2 * 2 * pass.run;
  const bool merges = segment.count > pass.run && start - pair < pass.kept;
  const uint32_t before = merges ? start - pair : 0;
  const uint32_t middle = pair + lesser(pass.run, segment.count - pair);
  const SortedRun<Item<Key>> a{pass.from + segment.first + pair, lesser(middle - pair, pass.kept)};
  const SortedRun<Item<Key>> b{pass.from + segment.first + middle,
                               lesser(lesser(pass.run, segment.count - middle), pass.kept)};
  const uint32_t count = merges ? lesser(kMergeTile<Key>, a.count + b.count - before) : 0;
  const uint32_t first = searchMergePath(a, b, before, pass.run);
  const uint32_t fromA = searchMergePath(a, b, before + count, pass.run) - first;
  return {segment, start, {a.items + first, fromA}, {b.items + (before - first), count - fromA}};
}

// Leaves the merged items in `staged`. The whole block calls it.
template <unsigned kPer, class T>
HIPSORT_DEVICE void mergeInBlock(SortedRun<T> a, SortedRun<T> b, T* staged) {
  // mergeInto takes items that rise and then fall, in whole threads' worth.
  const uint32_t size = roundUp(a.count + b.count, kPer);
  const uint32_t peak = size - b.count;
  T items[kPer];
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) {
    const uint32_t slot = i * kMergeThreads + threadIdx.x;
    items[i] = T::last();
    if (slot < a.count || (slot >= peak && slot < size)) {
      items[i] = *(slot < a.count ? a.items + slot : b.items + (size - 1 - slot));
    }
  }
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) staged[i * kMergeThreads + threadIdx.x] = items[i];
  __syncthreads();
  if (threadIdx.x * kPer < size) mergeInto(items, staged, peak, size, threadIdx.x * kPer);
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) staged[threadIdx.x * kPer + i] = items[i];
  __syncthreads();
}

// Each subgroup plans one of the block's next tiles, so that their searches wait for memory
// together.
template <class Key>
__global__ void __launch_bounds__(kMergeThreads)
    mergeRunsKernel(Launch launch, SegmentIo<Key> io, MergePass<Key> pass) {
  constexpr unsigned kPlanned = kMergeThreads / kSubgroupLanes;
  __shared__ MergeTile<Item<Key>> plans[kPlanned];
  auto* const staged = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (pass.counts->bad != 0 || pass.counts->longest <= pass.run) return;
  const size_t size = *pass.tiles.size;
  for (size_t first = launch.block(); first < size; first += size_t{kPlanned} * pass.blocks) {
    const unsigned subgroup = threadIdx.x / kSubgroupLanes;
    const size_t number = first + size_t{subgroup} * pass.blocks;
    const auto plan = planMergeTile(io, pass, pass.tiles.pieces[number < size ? number : first]);
    if (threadIdx.x % kSubgroupLanes == 0) plans[subgroup] = plan;
    __syncthreads();
    for (unsigned i = 0; i < kPlanned && first + size_t{i} * pass.blocks < size; ++i) {
      const auto [segment, start, a, b] = plans[i];
      if (a.count + b.count == 0) continue;
      mergeInBlock<manyPerThread(sizeof(Key))>(a, b, staged);
      for (uint32_t slot = threadIdx.x; slot < a.count + b.count; slot += kMergeThreads) {
        pass.write(io, segment, start + slot, staged[slot]);
      }
      pass.fillUp(io, segment, start + a.count + b.count);
    }
    __syncthreads();
  }
}

template <class Key>
Task raggedSortOf(const RaggedSort& op, const Hardware& hardware) {
  const size_t longest = longestOf(op);
  const uint32_t capacity = mostPieces(op, kLongestShortSort<Key>, kMergeTile<Key>);
  const Windows unplaced = windowsOf<Key>(op);
  ScratchLayout layout;
  const auto partitionCounts = layout.add<PartitionCounts>(1);
  const auto firstSegments = layout.add<size_t>(unplaced.count + 1);
  const auto pieces = layout.add<SegmentPiece>(capacity);
  const auto even = layout.add<Item<Key>>(longest > kMergeTile<Key> ? op.input.length : 0);
  const auto odd =
      layout.add<Item<Key>>(longest > size_t{2} * kMergeTile<Key> ? op.input.length : 0);
  return {
      layout.bytes(), [=](Queue& queue, std::byte* scratch) {
        PartitionCounts* const counts = partitionCounts.in(scratch);
        const PieceList tiles{pieces.in(scratch), counts->listSizes, capacity};
        const SegmentPartition job{op,
                                   counts,
                                   kLongestShortSort<Key>,
                                   kLongestShortSort<Key>,
                                   kMergeTile<Key>,
                                   {},
                                   tiles,
                                   unplaced.placedAt(firstSegments.in(scratch))};
        job.enqueue(queue);
        sortShortSegments<Key>(queue, job, hardware);
        if (capacity == 0) return;

        const Grid grid{residentBlocks(capacity, 8, hardware), kMergeThreads,
                        sizeof(Item<Key>) * kMergeTile<Key>};
        const auto kept =
            static_cast<uint32_t>(roundUp<size_t>(op.k > 0 ? op.k : kMaxWidth, kMergeTile<Key>));
        MergePass<Key> pass{counts,  tiles,           static_cast<uint32_t>(grid.blocks), 0, kept,
                            nullptr, even.in(scratch)};
        queue.launchDependent(
            sortTilesKernel<Key>,
            {grid.blocks, kMergeThreads, distributionSortBytes(sizeof(Key), kMergeTile<Key>)},
            SegmentIo<Key>::of(op), pass);
        for (size_t run = kMergeTile<Key>; run < longest; run *= 2) {
          pass.run = static_cast<uint32_t>(run);
          pass.from =
              std::exchange(pass.to, (pass.to == even.in(scratch) ? odd : even).in(scratch));
          queue.launchDependent(mergeRunsKernel<Key>, grid, SegmentIo<Key>::of(op), pass);
        }
      }};
}

// The partition only checks the offsets, and the short segments' kernel only copies what lies
// outside all segments.
template <class Key>
Task sampleSortOfSegments(const RaggedSort& op, const Hardware& hardware) {
  const size_t length = op.input.length;
  PartialSort job{{op.input.data, op.input.dtype, 1, length, length}, op.order, op.zeros, length};
  job.keys = op.keys;
  job.indices = op.indices;
  job.sortedPayload = op.sortedPayload;
  job.payload = op.payload;
  job.payloadBytes = op.payloadBytes;
  const SkippableTask sort =
      sampleSort(job, planSampleSort(job.problem(), hardware, op.input.count), op.input.offsets);
  ScratchLayout layout;
  const auto partitionCounts = layout.add<PartitionCounts>(1);
  const auto sortScratch = layout.add<std::byte>(sort.scratchBytes);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            PartitionCounts* const counts = partitionCounts.in(scratch);
            const SegmentPartition check{op, counts, UINT32_MAX, UINT32_MAX, 1, {}, {}, {}};
            check.enqueue(queue);
            sortShortSegments<Key>(queue, check, hardware);
            sort.enqueue(queue, sortScratch.in(scratch), &counts->bad);
          }};
}

bool suitsSampleSort(const RaggedSort& op, const Hardware& hardware) {
  // Each segment takes entries in the sample sort's lists, which would outgrow shorter ones.
  constexpr size_t kLeastMeanLength = 1024;
  const Segments& input = op.input;
  return op.k == 0 && input.offsets != nullptr && input.count > 0 &&
         input.length >= input.count * kLeastMeanLength && input.length <= kWidestSampleSort &&
         hardware.reaches("sampleSortOfSegments", input.length, input.count);
}

}  // namespace

Task raggedSort(const RaggedSort& op, const Hardware& hardware) {
  return withUnsigned(bytesOf(op.input.dtype), [&](auto key) {
    using Key = decltype(key);
    return suitsSampleSort(op, hardware) ? sampleSortOfSegments<Key>(op, hardware)
                                         : raggedSortOf<Key>(op, hardware);
  });
}

}  // namespace hipsort::gpu
