// Tallies a row of 8- or 16-bit keys, with a bin for every key.
#include "gpu/block/aligned_row.h"
#include "gpu/ops/sort/tally/run_writer.h"

namespace hipsort::gpu {
namespace {

template <class Key>
struct Histogram {
  static constexpr uint32_t kBins = 1U << 8 * sizeof(Key);
  // Shared memory holds only a part of the bins, so that several blocks may read each span.
  static constexpr uint32_t kPartBins = std::min<size_t>(kBins, kSharedBytes / sizeof(uint32_t));
  static constexpr uint32_t kParts = kBins / kPartBins;
  static constexpr uint32_t kChunks = ceilDiv(kBins, kSpanThreads);

  uint32_t bins[kChunks * kSpanThreads];  // Each key's count, and later its rank.
  uint64_t ofChunks[kChunks];             // The sums of their sumsOf().
  FirstOccurrences firsts;

  // Summed over bins, the high word counts runs, and the low word elements.
  static HIPSORT_DEVICE uint64_t sumsOf(uint32_t count) {
    return uint64_t{lesser(count, 1U)} << 32 | count;
  }
};

// A block counts the elements of one span whose bits are in its part. The kernel ahead, which
// clears the histogram, has waited for the input already.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    countBinsKernel(Launch launch, RunWriter<Key> writer, RowSpans spans, Histogram<Key>* all) {
  constexpr uint32_t kPartBins = Histogram<Key>::kPartBins;
  constexpr unsigned kElements = Vector<Key>::kElements;
  constexpr unsigned kInFlight = 4;
  auto* const bins = reinterpret_cast<uint32_t*>(vendor::launchShared());
  const Range<uint32_t> span = spans.at(launch.block() / Histogram<Key>::kParts);
  const uint32_t firstBin = launch.block() % Histogram<Key>::kParts * kPartBins;
  vendor::letNextKernelStart();
  for (uint32_t bin = threadIdx.x; bin < kPartBins; bin += kSpanThreads) bins[bin] = 0;
  __syncthreads();

  // Count. The last bin also takes the elements of other parts, which is quicker than a branch.
  uint32_t ofLastBin = 0;
  const uint32_t size = span.most - span.least;
  const auto row = AlignedRow<Key>::of(writer.array.data + span.least, size, size);
  const auto count = [&](uint32_t bits) {
    atomicAdd(&bins[lesser(bits - firstBin, kPartBins - 1)], 1U);
    ofLastBin += bits - firstBin == kPartBins - 1 ? 1 : 0;
  };
  const uint32_t last = row.lastVector();
  for (uint32_t first = threadIdx.x + 1; first < last; first += kInFlight * kSpanThreads) {
    Vector<Key> held[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i)
      held[i] = row.load(lesser(first + i * kSpanThreads, last));
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (first + i * kSpanThreads >= last) break;
#pragma unroll
      for (unsigned element = 0; element < kElements; ++element) count(held[i][element]);
    }
  }
  // The first and the last vector may reach outside the span.
  const uint32_t edge =
      threadIdx.x + (threadIdx.x < kElements ? 0 : (greater(last, 1U) - 1) * kElements);
  if (threadIdx.x < 2 * kElements && edge >= row.begin && edge < row.end) count(row.base[edge]);
  __syncthreads();
  if (threadIdx.x == 0) bins[kPartBins - 1] = 0;
  __syncthreads();
  if (ofLastBin > 0) atomicAdd(&bins[kPartBins - 1], ofLastBin);
  __syncthreads();

  // Add to the row's bins, which are in the order of the keys.
  vendor::awaitPreviousKernel();
  uint32_t seen = 0;
#pragma unroll 4
  for (uint32_t bin = threadIdx.x; bin < kPartBins; bin += kSpanThreads) {
    if (bins[bin] == 0) continue;
    const Key key = writer.array.order.encode(static_cast<Key>(firstBin + bin));
    atomicAdd(&all->bins[key], bins[bin]);
    seen |= FirstOccurrences::bitOf(writer.array.order, key);
  }
  if (writer.restoresBits()) all->firsts.search(writer.array, span, seen, bins);
  if (firstBin == 0) writer.clearHeads(span);
}

template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    sumBinsKernel(Launch /*launch*/, Histogram<Key>* all) {
  __shared__ BlockScan::Shared shared;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const uint64_t sums =
      BlockScan(shared).sum(all->sumsOf(all->bins[blockIdx.x * kSpanThreads + threadIdx.x]));
  if (threadIdx.x == 0) all->ofChunks[blockIdx.x] = sums;
}

// A thread takes one bin.
template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    listBinsKernel(Launch /*launch*/, RunWriter<Key> writer, Histogram<Key>* all) {
  constexpr uint32_t kChunks = Histogram<Key>::kChunks;
  __shared__ BlockScan::Shared shared;
  BlockScan blockScan(shared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const uint64_t ofChunk = threadIdx.x < kChunks ? all->ofChunks[threadIdx.x] : 0;
  const uint32_t key = writer.blockOfRuns() * kSpanThreads + threadIdx.x;
  const uint32_t count = writer.blockOfRuns() < kChunks ? all->bins[key] : 0;
  const uint64_t before = blockScan.sum(threadIdx.x < writer.blockOfRuns() ? ofChunk : 0);
  const uint64_t sums = before + blockScan.scan(all->sumsOf(count)).before;
  if (count > 0) {
    const RunStart at{static_cast<uint32_t>(sums >> 32), static_cast<uint32_t>(sums)};
    const FindRuns& find = writer.job.find;
    writer.write(at, count, writer.valueOf(key, all->firsts));
    if (find.ranked != nullptr)
      all->bins[key] = find.rank.ofRun(at.run, at.start, at.start + count);
  }
  if (writer.blockPads()) writer.finish(static_cast<uint32_t>(blockScan.sum(ofChunk) >> 32));
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    lookUpBinsKernel(Launch launch, Rank op, KeyArray<Key> array, RowSpans spans,
                     const Histogram<Key>* all) {
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  writeRanks(op, array, spans.at(launch.block()), [&](const auto& keys, auto& ranks) {
#pragma unroll
    for (unsigned i = 0; i < sizeof(ranks) / sizeof(ranks[0]); ++i) ranks[i] = all->bins[keys[i]];
  });
}

template <class Key>
Task histogramOf(const TallyJob& job, const Hardware& hardware) {
  using Bins = Histogram<Key>;
  const auto writer = RunWriter<Key>::of(job, hardware);
  const size_t length = job.find.input.width;
  // A span is long enough to repay clearing and reading the bins.
  const RowSpans spans = RowSpans::of(
      length, std::max(kSpansPerUnit * hardware.computeUnits / Bins::kParts, 1U), 8 * kSpanThreads);
  const RowSpans ranked = RowSpans::of(length, hardware);
  const Grid ofParts{size_t{spans.count} * Bins::kParts, kSpanThreads,
                     Bins::kPartBins * sizeof(uint32_t)};
  const Grid ofLists{writer.blocksWith(Bins::kChunks), kSpanThreads};
  return {sizeof(Bins), [=](Queue& queue, std::byte* scratch) {
            auto* const all = reinterpret_cast<Bins*>(scratch);
            queue.zero(all, sizeof(Bins));
            queue.launchDependent(countBinsKernel<Key>, ofParts, writer, spans, all);
            queue.launchDependent(sumBinsKernel<Key>, {Bins::kChunks, kSpanThreads}, all);
            queue.launchDependent(listBinsKernel<Key>, ofLists, writer, all);
            if (writer.job.find.ranked == nullptr) return;
            queue.launchDependent(lookUpBinsKernel<Key>, ranked.grid(), writer.job.find.rank,
                                  writer.array, ranked, all);
          }};
}

}  // namespace

Task histogram(const TallyJob& job, const Hardware& hardware) {
  return bytesOf(job.find.input.dtype) == 1 ? histogramOf<uint8_t>(job, hardware)
                                            : histogramOf<uint16_t>(job, hardware);
}

}  // namespace hipsort::gpu
