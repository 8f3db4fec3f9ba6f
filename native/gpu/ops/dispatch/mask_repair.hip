// Repairs the end of a masked top-k. The selects and sorts of rows give each masked element the key
// that sorts last. So a sorted result may end in masked elements, mixed with real ones that have
// the same key. This kernel writes that part again, without the masked ones.
#include <bit>

#include "gpu/block/aligned_row.h"
#include "gpu/block/block_scan.h"
#include "gpu/ops/dispatch/dispatch.h"
#include "gpu/ops/rows/item_io.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLeastRepairThreads = 128;
constexpr unsigned kMostRepairThreads = 1024;

// One row, and its results.
template <class Key>
struct RepairedRow {
  const Key* input;
  const uint32_t* mask;
  uint32_t length;
  KeyOrder<Key> order;
  Key* values;
  int32_t* indices;

  HIPSORT_DEVICE bool isLast(Key bits) const { return order.encode(bits) == KeyOrder<Key>::kLast; }

  // The rank of the first result that has the last key or is masked, or k if there is none.
  HIPSORT_DEVICE uint32_t firstRankOfLastKey(uint32_t k) const {
    uint32_t low = 0;
    // Most rows need only the first probe.
    for (uint32_t high = k, probe = k - 1; low < high; probe = (low + high) / 2) {
      const auto index = static_cast<uint32_t>(indices[probe]);
      if (isLast(values[probe]) || index >= length || !isSet(mask, index)) {
        high = probe;
      } else {
        low = probe + 1;
      }
    }
    return low;
  }

  // Visits, in order, the columns in some words of the mask that count and have the last key.
  template <class Visit>
  HIPSORT_DEVICE void forEachLast(uint32_t firstWord, uint32_t words, const Visit& visit) const {
    const uint32_t end = lesser(firstWord + words, static_cast<uint32_t>(maskWords(length)));
    for (uint32_t word = firstWord; word < end; ++word) {
      const uint32_t first = word * kMaskBits;
      for (uint32_t bits = mask[word] & lowBits(length - first); bits != 0; bits &= bits - 1) {
        const uint32_t column = first + bitWidth(bits & -bits) - 1;
        if (isLast(input[column])) visit(column);
      }
    }
  }
};

// A team of lanes lists its row's unmasked elements that have the last key, and pads the rest with
// the filler. Each lane searches `wordsPerLane` words of the mask at a time. That number is zero if
// no real element can have the last key.
template <class Key>
__global__ void __launch_bounds__(kMostRepairThreads)
    repairMaskedResultKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                             unsigned lanesLog2, uint32_t wordsPerLane) {
  __shared__ BlockScan::Shared scanShared;
  __shared__ uint32_t foundBefore[kMostRepairThreads + 1];
  BlockScan blockScan(scanShared);
  const unsigned lanes = 1U << lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const size_t own = (launch.block() * blockDim.x + threadIdx.x) >> lanesLog2;
  const size_t number = lesser(own, reader.rows - 1);
  const uint32_t k = writer.k;
  vendor::awaitPreviousKernel();
  const RepairedRow<Key> row{reader.data + number * reader.stride,
                             reader.mask.words + number * reader.mask.stride,
                             lengthOf(reader.lengths, number, reader.width),
                             reader.order,
                             writer.keys + number * k,
                             writer.indices + number * k};
  uint32_t written = own == number ? row.firstRankOfLastKey(k) : k;

  // The condition's barrier also keeps each write behind the reads above.
  const uint32_t words = wordsPerLane > 0 ? static_cast<uint32_t>(maskWords(reader.width)) : 0;
  for (uint32_t start = 0; blockScan.sum(written < k ? 1 : 0) > 0 && start < words;
       start += lanes * wordsPerLane) {
    const uint32_t firstWord = start + lane * wordsPerLane;
    uint32_t found = 0;
    if (written < k) row.forEachLast(firstWord, wordsPerLane, [&](uint32_t) { ++found; });
    const Prefix<uint32_t> prefix = blockScan.scan(found);
    foundBefore[threadIdx.x] = prefix.before;
    if (threadIdx.x == 0) foundBefore[blockDim.x] = prefix.total;
    __syncthreads();
    const uint32_t* const ofTeam = foundBefore + (threadIdx.x - lane);
    uint32_t rank = written + prefix.before - ofTeam[0];
    written += ofTeam[lanes] - ofTeam[0];
    if (found == 0) continue;
    row.forEachLast(firstWord, wordsPerLane, [&](uint32_t column) {
      if (rank >= k) return;
      row.values[rank] = row.input[column];
      row.indices[rank++] = static_cast<int32_t>(column);
    });
  }
  for (uint32_t rank = written + lane; rank < k; rank += lanes) {
    row.values[rank] = writer.filler;
    row.indices[rank] = -1;
  }
}

template <class Key>
Task repairMaskedResultsOf(const PartialSort& job) {
  const auto reader = ItemReader<Key>::of(job);
  // Where NaN comes first, no float has the last key.
  const bool searches = reader.order.floatMask == 0 || reader.order.nanKey != 0;
  const size_t words = searches ? maskWords(job.input.width) : 0;
  const size_t lanes =
      std::min<size_t>(std::bit_ceil(std::max(words, job.k / 8)), kMostRepairThreads);
  const auto wordsPerLane = static_cast<uint32_t>(std::min<size_t>(ceilDiv(words, 4 * lanes), 8));
  const auto threads = std::max(static_cast<unsigned>(lanes), kLeastRepairThreads);
  const Grid grid{ceilDiv<size_t>(job.input.count * lanes, threads), threads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(repairMaskedResultKernel<Key>, grid, reader,
                                  ItemWriter<Key>::of(job), std::countr_zero(lanes), wordsPerLane);
          }};
}

}  // namespace

Task repairMaskedResults(const PartialSort& job) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return repairMaskedResultsOf<decltype(key)>(job); });
}

}  // namespace hipsort::gpu
