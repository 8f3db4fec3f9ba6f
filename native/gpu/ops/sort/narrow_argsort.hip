#include "gpu/ops/sort/narrow_argsort.h"

#include "gpu/ops/rows/item_io.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kSummaries = 512;
constexpr unsigned kSummaryThreads = 256;

// With more passes, the sample sort is as fast.
template <class Key>
constexpr unsigned kMostNarrowPasses = sizeof(Key) == 8 ? 4 : 2;

HIPSORT_DEVICE unsigned significantBits(const KeySummary& keys) {
  return bitWidth((keys.most - keys.least) >> keys.equalLowBits);
}

// `differences` has a bit wherever one of the keys differs from the row's first.
HIPSORT_DEVICE KeySummary summaryOf(uint64_t least, uint64_t most, uint64_t differences) {
  return {least, most, differences == 0 ? 63 : bitWidth(differences & -differences) - 1};
}

HIPSORT_DEVICE KeySummary uniteSummaries(const KeySummary& own, BlockScan& blockScan) {
  const Range<uint64_t> keys = blockScan.unite(Range<uint64_t>{own.least, own.most});
  return {keys.least, keys.most, blockScan.unite(Range<uint32_t>{own.equalLowBits, 0}).least};
}

// Each block summarises a share of the row. A thread stops once its own keys span too many bits,
// so little of a row with a wide range is read.
template <class Key>
__global__ void __launch_bounds__(kSummaryThreads)
    summariseKeysKernel(Launch launch, NarrowRow<Key> row, KeySummary* summaries) {
  constexpr unsigned kInFlight = 8;
  constexpr uint32_t kPerBlock = kInFlight * kSummaryThreads;
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  const Key first = row.order.encode(row.data[0]);
  Key least = first;
  Key most = first;
  Key differences = 0;
  for (auto start = static_cast<uint32_t>(launch.block()) * kPerBlock + threadIdx.x;
       start < row.width; start += kSummaries * kPerBlock) {
    Key bits[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      bits[i] = row.data[lesser(start + i * kSummaryThreads, row.width - 1)];
    }
#pragma unroll
    for (const Key loaded : bits) {
      const Key key = row.order.encode(loaded);
      least = lesser(least, key);
      most = greater(most, key);
      differences |= key ^ first;
    }
    if (significantBits(summaryOf(least, most, differences)) >
        kMostNarrowPasses<Key> * kDigitBits) {
      break;
    }
  }
  const KeySummary all = uniteSummaries(summaryOf(least, most, differences), blockScan);
  if (threadIdx.x == 0) summaries[launch.block()] = all;
}

__global__ void __launch_bounds__(kSummaries)
    chooseDigitsKernel(Launch /*launch*/, const KeySummary* summaries, unsigned mostPasses,
                       KeyDigits* digits) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  const KeySummary all = uniteSummaries(summaries[threadIdx.x], blockScan);
  const unsigned passes = greater(ceilDiv(significantBits(all), kDigitBits), 1U);
  if (threadIdx.x == 0) *digits = {all.least, all.equalLowBits, passes <= mostPasses ? passes : 0};
}

}  // namespace

template <class Key>
NarrowArgsort<Key>::NarrowArgsort(const PartialSort& job)
    : job_(job),
      tiles_(static_cast<uint32_t>(ceilDiv<size_t>(job.input.width, kPassTile))),
      summaries_(layout_.add<KeySummary>(kSummaries)),
      counts_(layout_.add<uint32_t>(size_t{kDigits} * tiles_)),
      totals_(layout_.add<uint32_t>(kDigits)),
      words_{layout_.add<uint32_t>(job.input.width), layout_.add<uint32_t>(job.input.width)},
      spareIndices_(layout_.add<uint32_t>(job.input.width)) {}

template <class Key>
void NarrowArgsort<Key>::enqueue(Queue& queue, KeyDigits* digits, std::byte* scratch) const {
  const auto reader = ItemReader<Key>::of(job_);
  const NarrowRow<Key> row{reader.data, reader.width, reader.order, digits};
  KeySummary* const summaries = summaries_.in(scratch);
  queue.launchDependent(summariseKeysKernel<Key>, {kSummaries, kSummaryThreads}, row, summaries);
  queue.launchDependent(chooseDigitsKernel, {1, kSummaries}, summaries, kMostNarrowPasses<Key>,
                        digits);

  // The last pass, which is an odd one, writes the output.
  const Planes odd{words_[0].in(scratch), nullptr, reinterpret_cast<uint32_t*>(job_.indices)};
  const Planes even{words_[1].in(scratch), nullptr, spareIndices_.in(scratch)};
  for (unsigned number = kPasses - kMostNarrowPasses<Key>; number < kPasses; ++number) {
    const bool isOdd = number % 2 == 1;
    enqueueDigitPass(queue, row,
                     {number, tiles_, isOdd ? even : odd, isOdd ? odd : even, counts_.in(scratch),
                      totals_.in(scratch)});
  }
}

template class NarrowArgsort<uint32_t>;
template class NarrowArgsort<uint64_t>;

}  // namespace hipsort::gpu
