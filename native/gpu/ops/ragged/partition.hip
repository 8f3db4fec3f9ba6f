#include "gpu/ops/ragged/partition.h"

#include "gpu/block/block_scan.h"
#include "gpu/ops/ragged/segment_io.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kPartitionThreads = 256;
constexpr size_t kPrefetchedOffsets = 1 << 19;  // Beyond those of the blocks in progress.

// The segment's length, or zero once a bad offset is reported.
HIPSORT_DEVICE uint32_t checkedLength(const SegmentPartition& job, size_t number) {
  const Segments& input = job.op.input;
  const int32_t offset = input.offsets[number];
  if (static_cast<uint32_t>(offset) > input.length ||
      (number > 0 && offset < input.offsets[number - 1])) {
    *input.error = errorWordOf(offset);
    job.counts->bad = 1;
    return 0;
  }
  if (number == input.count) return 0;
  const uint32_t count = Segment::of(job.op, number).count;
  return count <= input.longest ? count : 0;
}

// Ends one window's segments and starts the next one's, if that happens at this boundary. Only bad
// offsets give a window past the last.
HIPSORT_DEVICE void markWindows(const Windows& windows, const Segments& input, uint32_t number) {
  const uint32_t before = number > 0 ? windows.windowOf(input, number - 1) : ~0U;
  const uint32_t own = number < input.count ? windows.windowOf(input, number) : ~0U;
  if (before == own) return;
  if (before < windows.count) windows.segments[before].most = number;
  if (own < windows.count) windows.segments[own].least = number;
}

// The whole block calls it, each thread for its own segment. One atomic reserves slots for all
// their pieces, which the threads then write in equal shares, since one segment may have thousands.
HIPSORT_DEVICE void listPieces(const PieceList& list, size_t firstSegment, uint32_t pieces,
                               BlockScan& blockScan) {
  __shared__ uint32_t start;
  __shared__ uint32_t before[kPartitionThreads];
  const Prefix<uint32_t> prefix = blockScan.scan(pieces);
  if (prefix.total == 0) return;
  if (threadIdx.x == 0) start = atomicAdd(list.size, prefix.total);
  before[threadIdx.x] = prefix.before;
  __syncthreads();
  // Only bad offsets overflow a list.
  for (uint32_t i = threadIdx.x; i < prefix.total && size_t{start} + i < list.capacity;
       i += kPartitionThreads) {
    unsigned owner = 0;
    for (unsigned step = kPartitionThreads / 2; step > 0; step /= 2)
      owner += before[owner + step] <= i ? step : 0;
    list.pieces[start + i] = {firstSegment + owner, i - before[owner], 0, 0};
  }
}

__global__ void __launch_bounds__(kPartitionThreads)
    partitionSegmentsKernel(Launch launch, SegmentPartition job) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const Segments& input = job.op.input;
  const size_t number = launch.block() * kPartitionThreads + threadIdx.x;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  if (number + kPrefetchedOffsets < input.count && threadIdx.x % kSubgroupLanes == 0) {
    vendor::prefetch(input.offsets + number + kPrefetchedOffsets);
  }
  const uint32_t length = number <= input.count ? checkedLength(job, number) : 0;
  const auto range = blockScan.unite(Range<uint32_t>{number < input.count ? length : ~0U, length});
  // Thousands of stores to one word would queue up.
  if (threadIdx.x == 0 && range.least <= job.longestShort && job.counts->anyShort == 0) {
    job.counts->anyShort = 1;
  }
  if (range.most > job.longestShort) {
    if (threadIdx.x == 0) atomicMax(&job.counts->longest, range.most);
    const bool isLong = length > job.longestMedium;
    listPieces(job.medium, number - threadIdx.x, length > job.longestShort && !isLong ? 1 : 0,
               blockScan);
    listPieces(job.rest, number - threadIdx.x, isLong ? ceilDiv(length, job.pieceLength) : 0,
               blockScan);
    if (job.longSegments.capacity > 0) {
      listPieces(job.longSegments, number - threadIdx.x, isLong ? 1 : 0, blockScan);
    }
  }
  if (job.windows.threads > 0 && number <= input.count) {
    markWindows(job.windows, input, static_cast<uint32_t>(number));
  }
}

}  // namespace

void SegmentPartition::enqueue(Queue& queue) const {
  const void* end = counts + 1;
  if (windows.count > 0) end = windows.segments + windows.count;
  queue.zero(counts, static_cast<const std::byte*>(end) - reinterpret_cast<std::byte*>(counts));
  queue.launchDependent(partitionSegmentsKernel,
                        {op.input.count / kPartitionThreads + 1, kPartitionThreads}, *this);
}

}  // namespace hipsort::gpu
