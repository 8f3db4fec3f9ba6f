// Top-k for a k in the hundreds or thousands, in three phases:
// 1. Filter: guess a threshold from a sample, and set a bit for each key that passes it.
// 2. List those candidates, which should be somewhat more than k. Otherwise guess again.
// 3. Find the k best of them with a radix select in registers, and write those.
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/algorithms.h"
#include "gpu/ops/select/candidate_bitmap.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {
namespace {

template <class Key>
struct SampleSelect {
  ItemWriter<Key> writer;
  const int32_t* lengths;
  Mask mask;
  uint32_t width;
  SampleSelectPlan plan;
  uint8_t* bitmaps;  // Null if a row's bitmap is in shared memory, after its list of candidates.

  // At least k long. What lies past a shorter row's length is listed last, and later replaced.
  HIPSORT_DEVICE AlignedRow<Key> rowAt(size_t row) const {
    const uint32_t length = greater(lengthOf(lengths, row, width), writer.k);
    return AlignedRow<Key>::of(writer.input + row * writer.inputStride, length, length);
  }

  // Whether several blocks of filterKernel filter this row.
  HIPSORT_DEVICE bool isSplit(AlignedRow<Key> row) const {
    return plan.parts > 1 && row.end - row.begin > kMostKeysUnsplit;
  }
};

// Each of a row's blocks makes the same guess, and filters its own part.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kFilterThreads, sizeof(Key) == 8 ? 1 : 2)
    filterKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  const auto block = static_cast<uint32_t>(launch.block());
  const uint32_t row = block / job.plan.parts;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  const AlignedRow<Key> input = job.rowAt(row);
  if (!job.isSplit(input)) return;

  const CandidateBitmap<Key> bitmap(input, job.writer.order, {job.mask, row, input},
                                    job.bitmaps + size_t{row} * job.plan.bitmapBytes);
  const uint32_t partBytes = roundUp(ceilDiv(bitmap.bytes(), job.plan.parts), kSubgroupLanes);
  const uint32_t first = block % job.plan.parts * partBytes;
  const unsigned perThread = job.plan.samplesPerFilterThread;
  const uint32_t rank = sampleRank(job.writer.k, input.end - input.begin,
                                   perThread * kFilterThreads, job.plan.deviations);
  bitmap.write(radixSelect, perThread, rank, first, lesser(first + partBytes, bitmap.bytes()));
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
  if (length <= capacity) return listConsecutive(list, input.begin, length);

  const CandidateBitmap<Key> bitmap(input, job.writer.order, {job.mask, row, input},
                                    job.bitmaps != nullptr
                                        ? job.bitmaps + row * job.plan.bitmapBytes
                                        : reinterpret_cast<uint8_t*>(list + capacity));
  const uint32_t samples = job.plan.samplesPerThread * blockDim.x;
  uint32_t rank = sampleRank(k, length, samples, job.plan.deviations);
#pragma unroll 1
  for (unsigned guess = 0; guess < kGuesses; ++guess) {
    if (guess > 0 || !job.isSplit(input)) {
      bitmap.write(radixSelect, job.plan.samplesPerThread, rank, 0, bitmap.bytes());
      __syncthreads();
    }
    const uint32_t count = bitmap.list(radixSelect.blockScan(), list, capacity);
    if (k <= count && count <= capacity) return count;
    // Scale the rank by how far the count missed.
    rank = lesser(rank * ((k + capacity) / 2) / greater(count, k / 4 + 1) + 1, samples);
  }
  // No guess worked, so search the whole row.
  ThreadTiles<Key> tiles(input, job.writer.order, {{job.mask, row, input}});
  const Cutoff<Key> cutoff = radixSelect.findCutoff(tiles, ~Word<Key>{0}, k, k);
  const bool isWhole = radixSelect.collect(tiles, cutoff, list, k) == k;
  return isWhole ? k : listConsecutive(list, input.begin, k);  // A lender changed the keys.
}

// Keeps the first `wanted` set bits of a subgroup's masks, ordered by step and then by lane.
HIPSORT_DEVICE uint32_t firstInSubgroup(uint32_t mask, unsigned steps, uint32_t wanted) {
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

// The listed candidates, in the block's registers. Each subgroup takes a stretch of the list, in
// steps of one candidate per lane, so that the winners of a step are neighbours in the output.
template <class Key>
class HeldCandidates {
 public:
  // A thread's winners, as a HeldKeys bit mask, and the output rank of its subgroup's first winner.
  struct Selection {
    uint32_t mask;
    uint32_t firstRank;
  };

  HIPSORT_DEVICE HeldCandidates(AlignedRow<Key> input, KeyOrder<Key> order, RowMask mask,
                                const uint32_t* list, uint32_t count)
      : input_(input), list_(list), count_(count) {
    held_.count = roundUp(ceilDiv(count, uint32_t{blockDim.x}), 2U);
    held_.forEachIndex(
        [&](unsigned i) { bits_[i] = input.base[list[lesser(slotOf(i), count - 1)]]; });
    held_.forEachIndex([&](unsigned i) { held_.keys[i] = order.encode(bits_[i]); });
    if (!mask.any()) return;
    held_.forEachIndex([&](unsigned i) {
      if (!mask.allows(list[lesser(slotOf(i), count - 1)])) held_.keys[i] = KeyOrder<Key>::kLast;
    });
  }

  HIPSORT_DEVICE Cutoff<Key> findCutoff(RadixSelect<Key>& radixSelect, uint32_t k) {
    const Range<Word<Key>> range = held_.range(radixSelect.blockScan());
    // Slots past the end repeated the last candidate, which left the range as it is.
    if (slotOf(held_.count - 1) >= count_) {
      held_.forEachIndex([&](unsigned i) {
        if (slotOf(i) >= count_) held_.keys[i] = ~Word<Key>{0};
      });
    }
    return held_.findCutoff(radixSelect, range, k, k);
  }

  HIPSORT_DEVICE Selection select(Cutoff<Key> cutoff, BlockScan& blockScan) const {
    uint32_t mask = held_.maskUpTo(cutoff.key);
    const uint32_t tied = cutoff.ties == kAllTies ? 0 : mask ^ held_.maskBelow(cutoff.key);
    // One scan counts the lesser keys (low 16 bits) and the ties (high 16). Lane 0's exclusive
    // prefix is the count for all earlier subgroups.
    const uint32_t before = vendor::shuffleFrom(
        blockScan.scan<uint32_t>(__popc(mask ^ tied) | __popc(tied) << 16).before, 0);
    const uint32_t tiesBefore = lesser(before >> 16, cutoff.ties);
    if (cutoff.ties != kAllTies) {
      mask ^= tied ^ firstInSubgroup(tied, held_.count, cutoff.ties - tiesBefore);
    }
    return {mask, (before & 0xFFFF) + tiesBefore};
  }

  HIPSORT_DEVICE void write(Selection selection, const ItemWriter<Key>& writer, size_t row) const {
    const size_t start = row * writer.k + selection.firstRank;
    Key* const keys = vendor::keptInRegisters(writer.keys + start);
    int32_t* const indices = vendor::keptInRegisters(writer.indices + start);
    const uint32_t lanesBefore = (1U << lane()) - 1;
    const uint32_t mask = selection.mask << (kThreadTileKeys - held_.count);
    uint32_t written = 0;
    held_.forEachIndex([&](unsigned i) {
      const bool wins = (mask & 1U << (kThreadTileKeys - 1 - i)) != 0;
      const uint32_t lanes = vendor::subgroupBallot(wins);
      const uint32_t to = written + __popc(lanes & lanesBefore);
      if (wins) {
        keys[to] = bits_[i];
        indices[to] = static_cast<int32_t>(list_[slotOf(i)] - input_.begin);
      }
      written += __popc(lanes);
    });
  }

 private:
  static HIPSORT_DEVICE unsigned lane() { return threadIdx.x % kSubgroupLanes; }

  HIPSORT_DEVICE uint32_t slotOf(unsigned step) const {
    return (threadIdx.x - lane()) * held_.count + lane() + step * kSubgroupLanes;
  }

  AlignedRow<Key> input_;
  const uint32_t* list_;
  uint32_t count_;
  Key bits_[kThreadTileKeys];  // Not encoded.
  HeldKeys<Key> held_;
};

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(mostSelectThreads(sizeof(Key)), 1)
    selectCandidatesKernel(Launch launch, const SampleSelect<Key> job) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  auto* const list = reinterpret_cast<uint32_t*>(vendor::launchShared());
  const size_t row = launch.block();
  vendor::awaitPreviousKernel();
  const AlignedRow<Key> input = job.rowAt(row);
  const uint32_t count = listCandidates(job, row, input, radixSelect, list);
  HeldCandidates<Key> candidates(input, job.writer.order, {job.mask, row, input}, list, count);
  const Cutoff<Key> cutoff = candidates.findCutoff(radixSelect, job.writer.k);
  candidates.write(candidates.select(cutoff, radixSelect.blockScan()), job.writer, row);
}

template <class Key>
Task sampleSelectOf(const PartialSort& job, const SampleSelectPlan& plan) {
  const size_t rows = job.input.count;
  return {plan.bitmapInShared ? 0 : rows * plan.bitmapBytes, [=](Queue& queue, std::byte* scratch) {
            const SampleSelect<Key> placed{
                ItemWriter<Key>::of(job),
                job.lengths,
                job.mask,
                static_cast<uint32_t>(job.input.width),
                plan,
                plan.bitmapInShared ? nullptr : reinterpret_cast<uint8_t*>(scratch)};
            if (plan.parts > 1)
              queue.launchDependent(filterKernel<Key>, {rows * plan.parts, kFilterThreads}, placed);
            const size_t sharedBytes =
                plan.capacity * sizeof(uint32_t) + (plan.bitmapInShared ? plan.bitmapBytes : 0);
            queue.launchDependent(selectCandidatesKernel<Key>, {rows, plan.threads, sharedBytes},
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
