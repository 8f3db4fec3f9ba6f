// Tiles count their digits, the counts are scanned, and tiles scatter, so no block waits for
// another.
#include "gpu/ops/sort/digit_pass.h"

#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMostPrefixThreads = 1024;

template <class Row>
__global__ void __launch_bounds__(kPassThreads)
    countTileDigitsKernel(Launch launch, Row row, DigitPass pass) {
  __shared__ uint32_t counters[kDigits];
  vendor::awaitPreviousKernel();
  if (!pass.runs(*row.passCount())) return;
  const TileShare share(launch, row.width);
  uint32_t low[kPassPer];
  pass.read(row, share, low, &Planes::low);
  counters[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) {
    if (i < share.turns) atomicAdd(&counters[pass.digitOf(low[i])], 1U);
  }
  __syncthreads();
  pass.counts[threadIdx.x * pass.tiles + launch.block()] = counters[threadIdx.x];
}

// A block takes one digit.
__global__ void __launch_bounds__(kMostPrefixThreads)
    scanTileDigitsKernel(Launch launch, const uint32_t* passes, DigitPass pass) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  if (!pass.runs(*passes)) return;
  uint32_t* const counts = pass.counts + launch.block() * pass.tiles;
  uint32_t total = 0;
  for (uint32_t first = 0; first < pass.tiles; first += blockDim.x) {
    const uint32_t tile = first + threadIdx.x;
    const auto prefix = blockScan.scan(tile < pass.tiles ? counts[tile] : 0);
    if (tile < pass.tiles) counts[tile] = total + prefix.before;
    total += prefix.total;
  }
  if (threadIdx.x == 0) pass.totals[launch.block()] = total;
}

using SubgroupCounters = uint32_t[kPassThreads / kSubgroupLanes][kDigits];

// Counts each lane's digit, and gives how many of it the subgroup counted earlier or in lower
// lanes.
HIPSORT_DEVICE uint32_t rankInSubgroup(uint32_t digit, uint32_t* counters) {
  uint32_t peers = ~0U;
#pragma unroll
  for (unsigned bit = 0; bit < kDigitBits; ++bit) {
    const bool set = (digit & 1U << bit) != 0;
    peers &= vendor::subgroupBallot(set) ^ (set ? 0 : ~0U);
  }
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const unsigned last = bitWidth(peers) - 1;
  const uint32_t before = __popc(peers & ((1U << lane) - 1));
  const uint32_t earlier = lane == last ? atomicAdd(&counters[digit], before + 1) : 0;
  return vendor::shuffleFrom(earlier, last) + before;
}

// Turns the subgroups' counts of the thread's digit into their first places in the tile, and gives
// the digit's.
HIPSORT_DEVICE uint32_t placeDigit(SubgroupCounters& counters, BlockScan& blockScan) {
  uint32_t inTile = 0;
  for (const auto& ofSubgroup : counters) inTile += ofSubgroup[threadIdx.x];
  const uint32_t start = blockScan.scan(inTile).before;
  uint32_t place = start;
  for (auto& ofSubgroup : counters) {
    const uint32_t count = ofSubgroup[threadIdx.x];
    ofSubgroup[threadIdx.x] = place;
    place += count;
  }
  return start;
}

// Groups a tile by digit in shared memory, one plane at a time, so that it is written in runs.
template <class Row>
__global__ void HIPSORT_LAUNCH_BOUNDS(kPassThreads, 2)
    scatterTileKernel(Launch launch, Row row, DigitPass pass) {
  __shared__ uint32_t grouped[kPassTile];
  __shared__ uint32_t shifts[kDigits];  // From a place in the grouped tile to one in the row.
  __shared__ BlockScan::Shared scanShared;
  // The counters are done with before the first word is placed.
  auto& counters = reinterpret_cast<SubgroupCounters&>(grouped);
  uint32_t* const ownCounters = counters[threadIdx.x / kSubgroupLanes];
  BlockScan blockScan(scanShared);
  vendor::awaitPreviousKernel();
  if (!pass.runs(*row.passCount())) return;
  const uint32_t size = row.width - static_cast<uint32_t>(launch.block()) * kPassTile;
  const TileShare share(launch, row.width);
  uint32_t words[kPassPer];
  pass.read(row, share, words, &Planes::low);
  const uint32_t inEarlierTiles = pass.counts[threadIdx.x * pass.tiles + launch.block()];
  for (auto& ofSubgroup : counters) ofSubgroup[threadIdx.x] = 0;
  // Its barrier also ends the zeroing.
  const uint32_t inRow = blockScan.scan(pass.totals[threadIdx.x]).before + inEarlierTiles;

  uint32_t places[kPassPer];
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) {
    if (i >= share.turns) words[i] = ~0U;  // Padding stays at the end.
    places[i] = rankInSubgroup(pass.digitOf(words[i]), ownCounters);
  }
  __syncthreads();
  shifts[threadIdx.x] = inRow - placeDigit(counters, blockScan);
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) places[i] += ownCounters[pass.digitOf(words[i])];

  uint32_t digits[kPassPer / 4]{};  // Of the words that the thread writes, four to a register.
  const auto group = [&] {
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i) grouped[places[i]] = words[i];
    __syncthreads();
  };
  const auto write = [&](uint32_t* plane) {
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i) {
      const uint32_t place = i * kPassThreads + threadIdx.x;
      const uint32_t target = shifts[(digits[i / 4] >> i % 4 * kDigitBits) % kDigits] + place;
      if (place < size) plane[target] = grouped[place];
    }
  };
  // Each plane's loads are in flight while the one before is written.
  group();
  if constexpr (Row::kHasHighWords) pass.read(row, share, words, &Planes::high);
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) {
    digits[i / 4] |= pass.digitOf(grouped[i * kPassThreads + threadIdx.x]) << i % 4 * kDigitBits;
  }
  if (pass.number + 1 < kPasses) write(pass.to.low);
  if constexpr (Row::kHasHighWords) group();
#pragma unroll
  for (unsigned i = 0; i < kPassPer; ++i) words[i] = share.column(i);
  if (!pass.isFirst(*row.passCount())) share.read(words, pass.from.indices);
  if constexpr (Row::kHasHighWords) write(pass.to.high);
  group();
  write(pass.to.indices);
}

}  // namespace

template <class Row>
void enqueueDigitPass(Queue& queue, const Row& row, const DigitPass& pass) {
  const unsigned prefixThreads = std::min(roundUp(pass.tiles, 64U), kMostPrefixThreads);
  queue.launchDependent(countTileDigitsKernel<Row>, {pass.tiles, kPassThreads}, row, pass);
  queue.launchDependent(scanTileDigitsKernel, {kDigits, prefixThreads}, row.passCount(), pass);
  queue.launchDependent(scatterTileKernel<Row>, {pass.tiles, kPassThreads}, row, pass);
}

template void enqueueDigitPass(Queue&, const WideRow&, const DigitPass&);
template void enqueueDigitPass(Queue&, const NarrowRow<uint32_t>&, const DigitPass&);
template void enqueueDigitPass(Queue&, const NarrowRow<uint64_t>&, const DigitPass&);

}  // namespace hipsort::gpu
