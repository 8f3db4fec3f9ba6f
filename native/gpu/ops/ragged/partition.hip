#include "gpu/ops/ragged/partition.h"

#include "gpu/block/block_scan.h"
#include "gpu/ops/ragged/segment_io.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kPartitionThreads = 256;

// The segment's length, or zero once a bad offset is reported.
HIPSORT_DEVICE uint32_t checkedLength(const SegmentPartition& job, size_t number) {
  const Segments& input = job.op.input;
  if (input.offsets != nullptr) {
    const int32_t offset = input.offsets[number];
    if (static_cast<uint32_t>(offset) > input.length ||
        (number > 0 && offset < input.offsets[number - 1])) {
      *input.error = errorWordOf(offset);
      job.counts->bad = 1;
      return 0;
    }
  }
  if (number == input.count) return 0;
  const uint32_t count = Segment::of(job.op, number).count;
  return count <= input.longest ? count : 0;
}

HIPSORT_DEVICE size_t firstSegmentFrom(const Segments& segments, size_t thread,
                                       uint32_t perThread) {
  size_t low = 0;
  for (size_t high = segments.count; low < high;) {
    const size_t probe = low + (high - low) / 2;
    if (Windows::threadOf(segments, probe, perThread) < thread) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  return low;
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
  const uint32_t length = number <= input.count ? checkedLength(job, number) : 0;
  const auto range = blockScan.unite(Range<uint32_t>{number < input.count ? length : ~0U, length});
  if (threadIdx.x == 0 && range.least <= job.longestShort) job.counts->anyShort = 1;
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
  if (job.windows.count > 0 && number <= job.windows.count) {
    job.windows.firstSegments[number] =
        firstSegmentFrom(input, number * job.windows.threads, job.windows.perThread);
  }
}

}  // namespace

void SegmentPartition::enqueue(Queue& queue) const {
  queue.zero(counts, sizeof(PartitionCounts));
  const size_t threads = std::max(op.input.count, windows.count) + 1;
  queue.launchDependent(partitionSegmentsKernel,
                        {ceilDiv<size_t>(threads, kPartitionThreads), kPartitionThreads}, *this);
}

}  // namespace hipsort::gpu
