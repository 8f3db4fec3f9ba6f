// Segmented merge sort. Short segments share blocks. A longer one is sorted in tiles, and each pass
// then merges 32 runs into one. The host can't see how many passes the longest segment needs, so
// it launches those for the whole array: with so many ways, that is five at most.
#include <utility>

#include "gpu/block/block_sort.h"
#include "gpu/ops/ragged/algorithms.h"
#include "gpu/ops/ragged/merge_path.h"
#include "gpu/ops/ragged/short_sort.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/fragments.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMergeWays = kSubgroupLanes;
constexpr unsigned kLeastMergeThreads = 256;
constexpr unsigned kMostMergeThreads = 512;
template <class Key>
constexpr unsigned kMergePer = manyPerThread(sizeof(Key));

// The ranks from `start` on that one block writes, in a segment.
struct MergeTile {
  Segment segment;
  uint32_t start;
  uint32_t count;  // Zero if a pass has nothing to do there.
};

template <class Key>
struct MergePass {
  const PartitionCounts* counts;
  PieceList tiles;
  uint32_t blocks;
  uint32_t run;   // The length of the runs that it merges, or zero for the sort of the tiles.
  uint32_t kept;  // Of each run: a top-k needs no more than whole tiles that cover k.
  const Item<Key>* from;
  Item<Key>* to;

  HIPSORT_DEVICE MergeTile tileAt(const SegmentIo<Key>& io, uint32_t number) const {
    const SegmentPiece piece = tiles.pieces[number];
    const Segment segment = Segment::of(io.op, piece.segment);
    const uint32_t start = piece.number * blockDim.x * kMergePer<Key>;
    return {segment, start, lesser<uint32_t>(blockDim.x * kMergePer<Key>, segment.count - start)};
  }

  // Writes the tile's items in order: as results, if its segment is now one run. The whole block
  // calls it.
  HIPSORT_DEVICE void write(const SegmentIo<Key>& io, const MergeTile& tile,
                            const BlockSort<Key, kMergePer<Key>>& sort) const {
    const auto& [segment, start, count] = tile;
    if (segment.count > greater<size_t>(size_t{kMergeWays} * run, blockDim.x * kMergePer<Key>)) {
      Item<Key>* const own = vendor::keptInRegisters(to + segment.first + start);
      return sort.forEachRanked(count, [=](uint32_t rank, Item<Key> item) { own[rank] = item; });
    }
    const size_t wanted = io.op.k > 0 ? io.op.k - lesser<size_t>(io.op.k, start) : count;
    io.withSegment(segment, start, [&](const auto& write) {
      sort.forEachRanked(static_cast<uint32_t>(lesser<size_t>(count, wanted)), write);
    });
    // The last tile fills up a top-k of too few elements.
    if (start + count < segment.count) return;
    for (size_t rank = size_t{segment.count} + threadIdx.x; rank < io.op.k; rank += blockDim.x) {
      io.write(segment, rank, Item<Key>::last());
    }
  }
};

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostMergeThreads, sizeof(Key) == 8 ? 0 : 2)
    sortTilesKernel(Launch launch, SegmentIo<Key> io, MergePass<Key> pass) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (pass.counts->bad != 0) return;
  for (auto number = static_cast<uint32_t>(launch.block()); number < *pass.tiles.size;
       number += pass.blocks) {
    const MergeTile tile = pass.tileAt(io, number);
    const uint32_t threads = ceilDiv(tile.count, kMergePer<Key>);
    Item<Key> items[kMergePer<Key>];
    if (threadIdx.x < threads) {
      io.read(items, tile.segment, tile.start + threadIdx.x, threads, tile.start + tile.count);
    }
    const uint32_t firstIndex = tile.segment.first + tile.start;
    pass.write(io, tile,
               {items, tile.count, io.order, {firstIndex, firstIndex + tile.count}, blockScan});
    __syncthreads();
  }
}

// Where a tile's items start in each of the runs that it merges, counted within the segment.
struct TileSources {
  MergeTile tile;
  bool isLast;  // Of those that merge these runs. It takes them to their ends.
  uint32_t starts[kMergeWays];
  uint32_t runEnds[kMergeWays];
};

// A whole subgroup calls it, with a lane for each run.
template <class Key>
HIPSORT_DEVICE void findSources(TileSources& sources, const MergePass<Key>& pass, MergeTile tile) {
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const uint32_t length = tile.segment.count;
  const uint32_t firstRun = tile.start / pass.run / kMergeWays * kMergeWays;
  const auto first =
      static_cast<uint32_t>(lesser<size_t>(size_t{firstRun + lane} * pass.run, length));
  const uint32_t count = lesser(lesser(pass.run, pass.kept), length - first);
  const uint32_t rank = tile.start - firstRun * pass.run;
  // The tile after the last one that is kept still says where that one ends.
  const bool isWanted = length > pass.run && rank <= pass.kept;
  const Item<Key>* const items = pass.from + tile.segment.first + first;
  sources.starts[lane] = first + (isWanted && rank > 0 ? searchMergePath(items, count, rank) : 0);
  sources.runEnds[lane] = first + count;
  const bool isLast = rank + tile.count >= subgroupSum(count);
  if (lane != 0) return;
  sources.isLast = isLast;
  sources.tile = tile;
  if (!isWanted || rank == pass.kept) sources.tile.count = 0;
}

template <class Key>
struct ItemArray {
  const Item<Key>* data;

  template <unsigned kCount>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kCount], const uint32_t (&positions)[kCount]) const {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) items[i] = data[positions[i]];
  }
};

// Each subgroup finds the sources of one tile, so that their searches wait for memory together. The
// block then gathers each tile but the last, and sorts it, which is quicker than five merges.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kMostMergeThreads, sizeof(Key) == 8 ? 0 : 2)
    mergeRunsKernel(Launch launch, SegmentIo<Key> io, MergePass<Key> pass) {
  constexpr unsigned kPer = kMergePer<Key>;
  constexpr unsigned kSubgroups = kLeastMergeThreads / kSubgroupLanes;
  __shared__ TileSources sources[kSubgroups];
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (pass.counts->bad != 0 || pass.counts->longest <= pass.run) return;
  const uint32_t size = *pass.tiles.size;
  const uint32_t share = lesser(ceilDiv(size, pass.blocks), kSubgroups - 1);
  const unsigned subgroup = threadIdx.x / kSubgroupLanes;
  for (auto first = static_cast<uint32_t>(launch.block()) * share; first < size;
       first += pass.blocks * share) {
    if (subgroup <= share && first + subgroup < size) {
      findSources(sources[subgroup], pass, pass.tileAt(io, first + subgroup));
    }
    __syncthreads();
    for (const TileSources* own = sources; own < sources + lesser(share, size - first); ++own) {
      const MergeTile& tile = own->tile;
      if (tile.count == 0) continue;
      const FragmentMap<kPer> map(vendor::launchShared());
      const unsigned lane = threadIdx.x % kSubgroupLanes;
      const uint32_t length =
          (own->isLast ? own->runEnds : own[1].starts)[lane] - own->starts[lane];
      const uint32_t through = subgroupScan(length, [](uint32_t a, uint32_t b) { return a + b; });
      // The searches skip masked items. So a tile may find too few, and the last one too many.
      const uint32_t found = lesser(vendor::shuffleFrom(through, kMergeWays - 1), tile.count);
      __syncthreads();
      if (subgroup == 0) map.add(through - length, lesser(through, found), own->starts[lane]);
      __syncthreads();
      Item<Key> items[kPer];
#pragma unroll
      for (Item<Key>& item : items) item = Item<Key>::last();
      map.read(items, ItemArray<Key>{vendor::keptInRegisters(pass.from + tile.segment.first)},
               found);
      __syncthreads();
      const Range<uint32_t> indices{tile.segment.first, tile.segment.first + tile.segment.count};
      pass.write(io, tile,
                 {items, roundUp(tile.count, Stretch<kPer>::kSlots), io.order, indices, blockScan});
      __syncthreads();
    }
    __syncthreads();
  }
}

// A larger block sorts more slowly, so it pays only where that spares most segments their merge.
template <class Key>
unsigned mergeThreads(const Segments& input) {
  const size_t most =
      std::min(kMostMergeThreads, mostSortThreads(sizeof(Key), kMergePer<Key>) - 64);
  const size_t forMean = input.length / std::max<size_t>(input.count, 1) / kMergePer<Key>;
  if (forMean > most) return kLeastMergeThreads;
  return static_cast<unsigned>(
      std::clamp<size_t>(roundUp<size_t>(forMean * 7 / 4, 64), kLeastMergeThreads, most));
}

template <class Key>
Task raggedSortOf(const RaggedSort& op, const Hardware& hardware) {
  const unsigned threads = mergeThreads<Key>(op.input);
  const uint32_t tile = threads * kMergePer<Key>;
  const size_t longest = op.input.longest;
  const uint32_t capacity = mostPieces(op.input, kLongestShortSort<Key>, tile);
  ScratchLayout layout;
  const PartitionScratch partition(layout, windowsOf<Key>(op, hardware));
  const PieceScratch pieces(layout, capacity);
  const auto even = layout.add<Item<Key>>(longest > tile ? op.input.length : 0);
  const auto odd = layout.add<Item<Key>>(longest > size_t{kMergeWays} * tile ? op.input.length : 0);
  return {
      layout.bytes(), [=](Queue& queue, std::byte* scratch) {
        PartitionCounts* const counts = partition.counts.in(scratch);
        const PieceList tiles = pieces.in(scratch, counts, 0);
        const SegmentPartition job{
            op, counts, kLongestShortSort<Key>,      kLongestShortSort<Key>, tile,
            {}, tiles,  partition.windowsIn(scratch)};
        job.enqueue(queue);
        sortShortSegments<Key>(queue, job, hardware);
        if (capacity == 0) return;

        const Grid grid{residentBlocks(capacity, tuning::kMergeThreadsPerUnit / threads, hardware),
                        threads, distributionSortBytes(sizeof(Key), tile)};
        const auto kept = static_cast<uint32_t>(roundUp<size_t>(op.k > 0 ? op.k : kMaxWidth, tile));
        MergePass<Key> pass{counts,  tiles,           static_cast<uint32_t>(grid.blocks), 0, kept,
                            nullptr, even.in(scratch)};
        queue.launchDependent(sortTilesKernel<Key>, grid, SegmentIo<Key>::of(op), pass);
        for (size_t run = tile; run < longest; run *= kMergeWays) {
          pass.run = static_cast<uint32_t>(run);
          pass.from =
              std::exchange(pass.to, (pass.to == even.in(scratch) ? odd : even).in(scratch));
          queue.launchDependent(mergeRunsKernel<Key>, grid, SegmentIo<Key>::of(op), pass);
        }
      }};
}

// The partition only checks the offsets, and the short segments' kernel only copies what lies
// outside all segments, since its windows stay empty.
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
  const PartitionScratch partition(layout, {residentBlocks((length >> 16) + 1, 2, hardware)});
  const auto sortScratch = layout.add<std::byte>(sort.scratchBytes);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            PartitionCounts* const counts = partition.counts.in(scratch);
            const SegmentPartition check{op, counts, UINT32_MAX, UINT32_MAX,
                                         1,  {},     {},         partition.windowsIn(scratch)};
            check.enqueue(queue);
            sortShortSegments<Key>(queue, check, hardware);
            sort.enqueue(queue, sortScratch.in(scratch), &counts->bad);
          }};
}

bool suitsSampleSort(const RaggedSort& op, const Hardware& hardware) {
  // Each segment takes about 3 KB of lists, so shorter ones would need more scratch than merging.
  constexpr size_t kLeastMeanLength = 4096;
  const Segments& input = op.input;
  return op.k == 0 && input.count > 0 && input.length >= input.count * kLeastMeanLength &&
         input.length <= kWidestSampleSort &&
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
