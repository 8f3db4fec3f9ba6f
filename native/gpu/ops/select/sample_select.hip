// Top-k for a k in the hundreds or thousands. A threshold guessed from a sample marks somewhat more
// than k candidates in one read of the row, and a radix select in registers finds the k among them.
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/candidate_bitmap.h"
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
__global__ void HIPSORT_LAUNCH_BOUNDS(kMarkThreads, sizeof(Key) == 8 ? 1 : 2)
    markKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  const auto block = static_cast<uint32_t>(launch.block());
  const uint32_t row = block / job.plan.parts;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  const AlignedRow<Key> input = job.rowAt(row);
  if (!job.isSplit(input)) return;

  const Marks<Key> marks(input, job.writer.order, job.marks + size_t{row} * job.plan.markBytes);
  const uint32_t partBytes = roundUp(ceilDiv(marks.bytes(), job.plan.parts), kSubgroupLanes);
  const uint32_t first = block % job.plan.parts * partBytes;
  const unsigned perThread = job.plan.samplesPerMarkThread;
  const uint32_t rank = sampleRank(job.writer.k, input.end - input.begin, perThread * kMarkThreads,
                                   job.plan.deviations);
  marks.write(radixSelect, perThread, rank, first, lesser(first + partBytes, marks.bytes()));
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

  const Marks<Key> marks(input, job.writer.order,
                         job.marks != nullptr ? job.marks + row * job.plan.markBytes
                                              : reinterpret_cast<uint8_t*>(list + capacity));
  const uint32_t samples = job.plan.samplesPerThread * blockDim.x;
  uint32_t rank = sampleRank(k, length, samples, job.plan.deviations);
#pragma unroll 1
  for (unsigned guess = 0; guess < kGuesses; ++guess) {
    if (guess > 0 || !job.isSplit(input)) {
      marks.write(radixSelect, job.plan.samplesPerThread, rank, 0, marks.bytes());
      __syncthreads();
    }
    const uint32_t count = marks.list(radixSelect.blockScan(), list, capacity);
    if (k <= count && count <= capacity) return count;
    // A miss shows by how much the sample misleads.
    rank = lesser(rank * ((k + capacity) / 2) / greater(count, k / 4 + 1) + 1, samples);
  }
  ThreadTiles<Key> tiles(input, job.writer.order, nullptr, 0, 0);
  return radixSelect.collect(tiles, radixSelect.findCut(tiles, ~Word<Key>{0}, k, k), list, k);
}

// Keeps the first `wanted` set bits of a subgroup's masks, in the order of its run.
HIPSORT_DEVICE uint32_t firstInRun(uint32_t mask, unsigned steps, uint32_t wanted) {
  if (wanted == 0) return 0;
  if (subgroupSum(static_cast<uint32_t>(__popc(mask))) <= wanted) return mask;
  const auto before = [&](uint32_t slot) {
    const uint32_t own =
        (slot + kSubgroupLanes - 1 - threadIdx.x % kSubgroupLanes) / kSubgroupLanes;
    return mask & ~0U << (steps - lesser(own, steps));
  };
  uint32_t end = 0;
#pragma unroll 1
  for (uint32_t step = kSubgroupLanes * kThreadTileKeys / 2; step > 0; step /= 2) {
    if (subgroupSum(static_cast<uint32_t>(__popc(before(end + step)))) <= wanted) end += step;
  }
  return before(end);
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

  Key bits[kThreadTileKeys];
  held.forEachIndex([&](unsigned i) { bits[i] = input.base[list[lesser(slotOf(i), count - 1)]]; });
  held.forEachIndex([&](unsigned i) { held.keys[i] = writer.order.encode(bits[i]); });
  const Range<W> range = held.range(blockScan);
  if (slotOf(held.count - 1) >= count) {
    held.forEachIndex([&](unsigned i) {
      if (slotOf(i) >= count) held.keys[i] = ~W{0};
    });
  }
  const Cut<Key> cut = held.findCut(radixSelect, range, writer.k, writer.k);

  uint32_t winning = held.maskUpTo(cut.key);
  const uint32_t tied = cut.ties == kAllTies ? 0 : winning ^ held.maskBelow(cut.key);
  // The subgroup's first lane has the counts of those before it.
  const uint32_t before = vendor::shuffleFrom(
      blockScan.scan<uint32_t>(__popc(winning ^ tied) | __popc(tied) << 16).before, 0);
  const uint32_t tiesBefore = lesser(before >> 16, cut.ties);
  if (cut.ties != kAllTies) winning ^= tied ^ firstInRun(tied, held.count, cut.ties - tiesBefore);

  const size_t start = row * writer.k + (before & 0xFFFF) + tiesBefore;
  Key* const keys = vendor::keptInRegisters(writer.keys + start);
  int32_t* const indices = vendor::keptInRegisters(writer.indices + start);
  const uint32_t lanesBefore = (1U << lane) - 1;
  uint32_t written = 0;
  winning <<= kThreadTileKeys - held.count;
  held.forEachIndex([&](unsigned i) {
    const bool wins = (winning & 1U << (kThreadTileKeys - 1 - i)) != 0;
    const uint32_t lanes = vendor::subgroupBallot(wins);
    const uint32_t to = written + __popc(lanes & lanesBefore);
    if (wins) {
      keys[to] = bits[i];
      indices[to] = static_cast<int32_t>(list[slotOf(i)] - input.begin);
    }
    written += __popc(lanes);
  });
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(mostSelectThreads(sizeof(Key)), 1)
    selectMarkedKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  auto* const list = reinterpret_cast<uint32_t*>(vendor::launchShared());
  const size_t row = launch.block();
  vendor::awaitPreviousKernel();
  const AlignedRow<Key> input = job.rowAt(row);
  const uint32_t count = listCandidates(job, row, input, radixSelect, list);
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
              queue.launchDependent(markKernel<Key>, {rows * plan.parts, kMarkThreads}, placed);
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
