// Top-k for a k in the hundreds or thousands. A threshold guessed from a sample marks somewhat more
// than k candidates in one read of the row, and a radix select in registers finds the k among them.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/row_io.h"
#include "gpu/ops/topk/marks.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {
namespace {

template <class Key>
struct SampleSelect {
  RowWriter<Key> writer;
  const int32_t* lengths;
  uint32_t width;
  SampleSelectPlan plan;
  uint8_t* marks;  // Null where they lie behind the candidates, in shared memory.

  // At least k long. What lies past a shorter row's length is listed last, and later replaced.
  HIPSORT_DEVICE AlignedRow<Key> rowAt(size_t row) const {
    const uint32_t length = greater(lengthOf(lengths, row, width), writer.k);
    return AlignedRow<Key>::of(writer.input + row * writer.inputStride, length, length);
  }

  // Whether markKernel marks this row.
  HIPSORT_DEVICE bool isSplit(AlignedRow<Key> row) const {
    return plan.parts > 1 && row.end - row.begin > kMostKeysUnsplit;
  }
};

// Each of a row's blocks makes the same guess, and marks its own part.
template <class Key>
__global__ void __launch_bounds__(mostSelectThreads(sizeof(Key)), 1)
    markKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  const auto block = static_cast<uint32_t>(launch.block());
  const uint32_t row = block / job.plan.parts;
  if (job.plan.knob & 2) vendor::startNextKernel();
  vendor::awaitPreviousKernel();
  const AlignedRow<Key> input = job.rowAt(row);
  if (!job.isSplit(input)) return;

  const Marker<Key> marker(input, job.writer.order, job.marks + size_t{row} * job.plan.markBytes);
  const uint32_t partBytes = roundUp(ceilDiv(marker.bytes(), job.plan.parts), kSubgroupLanes);
  const uint32_t first = block % job.plan.parts * partBytes;
  const uint32_t end = lesser(first + partBytes, marker.bytes());
  if (job.plan.knob & 1) {
    const uint32_t last = lesser(lesser(8 * end, input.end), 8 * first + job.plan.prefetch);
    for (uint32_t at = 8 * first + threadIdx.x * (128 / sizeof(Key)); at < last; at += blockDim.x * (128 / sizeof(Key)))
      vendor::prefetch(input.base + at);
  }
  const uint32_t rank = sampleRank(job.writer.k, input.end - input.begin,
                                   job.plan.markSamples * blockDim.x);
  marker.mark(job.plan.knob & 64 ? Threshold<Key>{5, 5} : marker.guess(radixSelect, job.plan.markSamples, rank), first, end);
}

// Lists, in order, from k to `capacity` positions that include the k best, and counts them.
template <class Key>
HIPSORT_DEVICE uint32_t listCandidates(const SampleSelect<Key>& job, size_t row,
                                       AlignedRow<Key> input, RadixSelect<Key>& radixSelect,
                                       uint32_t* list) {
  constexpr unsigned kGuesses = 3;
  const uint32_t k = job.writer.k;
  const uint32_t capacity = job.plan.capacity;
  const uint32_t length = input.end - input.begin;
  if (length <= capacity) {
    for (uint32_t slot = threadIdx.x; slot < length; slot += blockDim.x)
      list[slot] = input.begin + slot;
    __syncthreads();
    return length;
  }

  const Marker<Key> marker(input, job.writer.order,
                           job.marks != nullptr ? job.marks + row * job.plan.markBytes
                                                : reinterpret_cast<uint8_t*>(list + capacity));
  const uint32_t samples = job.plan.samples * blockDim.x;
  uint32_t rank = sampleRank(k, length, samples);
#pragma unroll 1
  for (unsigned guess = 0; guess < kGuesses; ++guess) {
    if (guess > 0 || !job.isSplit(input)) {
      if ((job.plan.knob & 4) && guess == 0) {
        const uint32_t last = lesser(input.end, job.plan.prefetch);
        for (uint32_t at = threadIdx.x * (128 / sizeof(Key)); at < last; at += blockDim.x * (128 / sizeof(Key)))
          vendor::prefetch(input.base + at);
      }
      marker.mark(marker.guess(radixSelect, job.plan.samples, rank), 0, marker.bytes());
      __syncthreads();
    }
    const uint32_t count = marker.list(radixSelect.blockScan(), list, capacity);
    if (k <= count && count <= capacity) return count;
    // A miss shows by how much the sample misleads.
    rank = lesser(rank * ((k + capacity) / 2) / greater(count, k / 4 + 1) + 1, samples);
  }
  ThreadTiles<Key> tiles(input, job.writer.order, nullptr, 0, 0);
  return radixSelect.collect(tiles, radixSelect.findCut(tiles, ~Word<Key>{0}, k, k), list, k);
}

// Each subgroup takes a run of the list, in steps of one candidate a lane, so that the winners of a
// step are neighbours in the output.
template <class Key>
HIPSORT_DEVICE void writeBest(const RowWriter<Key>& writer, size_t row, AlignedRow<Key> input,
                              RadixSelect<Key>& radixSelect, const uint32_t* list, uint32_t count) {
  using W = Word<Key>;
  BlockScan& blockScan = radixSelect.blockScan();
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  HeldKeys<Key> held;
  held.count = roundUp(ceilDiv(count, uint32_t{blockDim.x}), 2U);
  const uint32_t first = (threadIdx.x - lane) * held.count + lane;
  const auto slotOf = [&](unsigned i) { return first + i * kSubgroupLanes; };

  Key bits[kMostHeldKeys];
  held.forEachIndex([&](unsigned i) { bits[i] = input.base[list[lesser(slotOf(i), count - 1)]]; });
  held.forEachIndex([&](unsigned i) { held.keys[i] = writer.order.encode(bits[i]); });
  const Range<W> range = held.range(blockScan);
  if (slotOf(held.count - 1) >= count) {
    held.forEachIndex([&](unsigned i) {
      if (slotOf(i) >= count) held.keys[i] = ~W{0};
    });
  }
  const Cut<Key> cut = held.findCut(radixSelect, range, writer.k, writer.k);

  uint32_t winning = held.maskOf([&](W key) { return key <= cut.key; });
  const uint32_t tied =
      cut.ties == kAllTies ? 0 : held.maskOf([&](W key) { return key == cut.key; });
  // A subgroup's first lane has the least of both counts.
  const uint32_t before =
      subgroupMin(blockScan.scan<uint32_t>(__popc(winning ^ tied) | __popc(tied) << 16).before);
  uint32_t ties = before >> 16;
  uint32_t rank = (before & 0xFFFF) + lesser(ties, cut.ties);
  const uint32_t lanesBefore = (1U << lane) - 1;
  if (cut.ties != kAllTies) {
    held.forEachIndex([&](unsigned i) {
      const uint32_t lanes = vendor::subgroupBallot((tied >> i & 1) != 0);
      if (ties + __popc(lanes & lanesBefore) >= cut.ties) winning ^= tied & 1U << i;
      ties += __popc(lanes);
    });
  }
  Key* const keys = writer.keys + row * writer.k;
  int32_t* const indices = writer.indices + row * writer.k;
  held.forEachIndex([&](unsigned i) {
    const bool wins = (winning >> i & 1) != 0;
    const uint32_t lanes = vendor::subgroupBallot(wins);
    if (wins) {
      const uint32_t to = rank + __popc(lanes & lanesBefore);
      keys[to] = bits[i];
      indices[to] = static_cast<int32_t>(list[slotOf(i)] - input.begin);
    }
    rank += __popc(lanes);
  });
}

template <class Key>
__global__ void __launch_bounds__(mostSelectThreads(sizeof(Key)), 1)
    selectMarkedKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  auto* const list = reinterpret_cast<uint32_t*>(vendor::launchShared());
  const size_t row = launch.block();
  if (job.plan.knob & 8) vendor::startNextKernel();
  vendor::awaitPreviousKernel();
  const AlignedRow<Key> input = job.rowAt(row);
  if (job.plan.knob & 16) return;
  const uint32_t count = listCandidates(job, row, input, radixSelect, list);
  if (job.plan.knob & 32) return;
  writeBest(job.writer, row, input, radixSelect, list, count);
}

template <class Key>
Task sampleSelectOf(const PartialSort& job, const SampleSelectPlan& plan) {
  const size_t rows = job.input.count;
  return {plan.marksInShared ? 0 : rows * plan.markBytes, [=](Queue& queue, std::byte* scratch) {
            const SampleSelect<Key> placed{
                RowWriter<Key>::of(job), job.lengths, static_cast<uint32_t>(job.input.width), plan,
                plan.marksInShared ? nullptr : reinterpret_cast<uint8_t*>(scratch)};
            if (plan.parts > 1)
              queue.launchDependent(markKernel<Key>, {rows * plan.parts, plan.markThreads}, placed);
            const size_t sharedBytes =
                plan.capacity * sizeof(uint32_t) + (plan.marksInShared ? plan.markBytes : 0);
            queue.launchDependent(selectMarkedKernel<Key>, {rows, plan.threads, sharedBytes},
                                  placed);
          }};
}

}  // namespace

Task sampleSelect(const PartialSort& job, const SampleSelectPlan& plan) {
  switch (bytesOf(job.input.dtype)) {
    case 2:
      return sampleSelectOf<uint16_t>(job, plan);
    case 4:
      return sampleSelectOf<uint32_t>(job, plan);
    default:
      return sampleSelectOf<uint64_t>(job, plan);
  }
}

}  // namespace hipsort::gpu
