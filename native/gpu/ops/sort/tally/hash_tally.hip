// Tallies a row in hash tables. If it has too many keys, that shows early.
#include <cmath>

#include "gpu/ops/sort/tally/key_table.h"
#include "gpu/ops/sort/tally/tie_counter.h"

namespace hipsort::gpu {
namespace {

// The tally leaves the row to a sort if its sample has more distinct keys than this. A sample of
// kSpanThreads elements from 2,500 equally likely values has 463 ± 6.
constexpr uint32_t kMostKeysInSample = 466;
// Set in a span's place for a key that no earlier span has.
constexpr uint32_t kStartsRun = 1U << 31;

template <class Key>
struct RowTally {
  KeyTable<Key> counts;
  FirstOccurrences firsts;
  uint32_t isDone;
};

template <class Key>
struct HashTally {
  RunWriter<Key> writer;
  Hashing hashing;
  RowSpans spans;
  bool isBounded;
  RowTally<Key>* row = nullptr;
  uint32_t* ranks = nullptr;  // Of each slot's key. For the order, its run.
  // For the order: [span][slot]. How often the span has the key, and then where the first goes.
  uint32_t* places = nullptr;

  HIPSORT_DEVICE uint32_t* placesOf(size_t span) const { return places + span * hashing.slots; }
};

// Adds a block's table to the row's. It gives the FirstOccurrences::bitOf() of the thread's keys.
template <class Key>
HIPSORT_DEVICE uint32_t addToRow(const HashTally<Key>& tally, const KeyTable<Key>& own,
                                 uint32_t* places) {
  constexpr unsigned kPer = kMostSlots / kSpanThreads;
  KeyTable<Key>& all = tally.row->counts;
  const auto slotAt = [](unsigned i) { return threadIdx.x + i * kSpanThreads; };
  uint32_t slots[kPer];
  uint32_t left = 0;
  uint32_t seen = 0;
#pragma unroll
  for (unsigned i = 0; i < kPer; ++i) {
    slots[i] = tally.hashing.firstSlot(own.keys[slotAt(i)]);
    left |= own.numbers[slotAt(i)] > 0 ? 1U << i : 0;
  }

  // Each round has a probe in flight for every key that is left.
  for (uint32_t probe = 1; votesOf(left != 0) != 0; ++probe) {
    Word<Key> found[kPer]{};
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if ((left >> i & 1) != 0) found[i] = all.offer(slots[i], own.keys[slotAt(i)]);
    }
    const bool isFull =
        probe >= tally.hashing.slots || (probe % 4 == 0 && all.isFull(tally.hashing));
    uint32_t taken = 0;
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      if ((left >> i & 1) == 0) continue;
      const Word<Key> key = own.keys[slotAt(i)];
      if (found[i] != 0 && found[i] != key) {
        slots[i] = tally.hashing.slotAfter(slots[i], key);
        continue;
      }
      left ^= 1U << i;
      taken += found[i] != key ? 1 : 0;
      seen |= FirstOccurrences::bitOf(tally.writer.array.order, key);
      atomicAdd(&all.numbers[slots[i]], own.numbers[slotAt(i)]);
      if (places != nullptr) places[slots[i]] = own.numbers[slotAt(i)];
    }
    taken = subgroupSum(taken);
    if (taken > 0 && threadIdx.x % kSubgroupLanes == 0) atomicAdd(&all.size, taken);
    // With no slot left, the table has too many keys already.
    if (isFull) left = 0;
  }
  return seen;
}

// Each block counts its span in shared memory. The kernel ahead, which clears the row's table, has
// waited for the input already.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    tallyKeysKernel(Launch launch, HashTally<Key> tally) {
  const KeyArray<Key>& array = tally.writer.array;
  const Range<uint32_t> span = tally.spans.at(launch.block());
  uint32_t* const places = tally.writer.givesOrder ? tally.placesOf(launch.block()) : nullptr;
  vendor::letNextKernelStart();
  KeyTable<Key>::prefetch(array, span);
  auto& own = KeyTable<Key>::emptyInSharedMemory(tally.hashing);
  for (uint32_t slot = threadIdx.x; places != nullptr && slot < tally.hashing.slots;
       slot += kSpanThreads) {
    places[slot] = 0;
  }

  bool isHopeless = false;
  if (!tally.isBounded) {
    own.slotOf(tally.hashing, array.sample(tally.spans.length));
    __syncthreads();
    isHopeless = own.size > kMostKeysInSample;
    __syncthreads();
  }
  if (!isHopeless) own.count(tally.hashing, array, span);
  __syncthreads();

  vendor::awaitPreviousKernel();
  if (isHopeless || own.isFull(tally.hashing)) {
    if (threadIdx.x == 0) tally.row->counts.giveUp();
    return;
  }
  const uint32_t seen = addToRow(tally, own, places);
  if (tally.writer.restoresBits()) tally.row->firsts.search(array, span, seen, own.numbers);
  tally.writer.clearHeads(span);
}

// Turns the spans' counts of one key into their places. A whole subgroup calls it.
template <class Key>
HIPSORT_DEVICE void placeSpans(const HashTally<Key>& tally, uint32_t slot, uint32_t start) {
  constexpr unsigned kInFlight = 9;
  uint32_t place = start;
  for (uint32_t first = 0; first < tally.spans.count; first += kInFlight * kSubgroupLanes) {
    const uint32_t own = first + threadIdx.x % kSubgroupLanes * kInFlight;
    uint32_t counts[kInFlight];
    uint32_t sum = 0;
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      counts[i] = own + i < tally.spans.count ? tally.placesOf(own + i)[slot] : 0;
      sum += counts[i];
    }
    const uint32_t through = subgroupScan(sum, [](uint32_t a, uint32_t b) { return a + b; });
    uint32_t next = place + through - sum;
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (counts[i] > 0) tally.placesOf(own + i)[slot] = next == start ? next | kStartsRun : next;
      next += counts[i];
    }
    place += vendor::shuffleFrom(through, kSubgroupLanes - 1);
  }
}

// Orders the distinct keys without a sort. A subgroup takes one slot. The number of lesser keys is
// that key's run, and the sum of their counts is where the run starts.
template <class Key>
HIPSORT_DEVICE void writeRuns(const HashTally<Key>& tally, bool isDone) {
  const RunWriter<Key>& writer = tally.writer;
  const KeyTable<Key>& all = tally.row->counts;
  const auto& table = KeyTable<Key>::inSharedMemory(
      tally.hashing, [&](uint32_t i) { return all.keys[i]; },
      [&](uint32_t i) { return all.numbers[i]; });
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const uint32_t slot = writer.blockOfRuns() * kSpanSubgroups + threadIdx.x / kSubgroupLanes;
  if (const uint32_t count = table.numbers[slot]; isDone && count > 0) {
    const Word<Key> key = table.keys[slot];
    const RunStart sums = table.lesserThan(tally.hashing, key, lane, kSubgroupLanes);
    const RunStart at{subgroupSum(sums.run), subgroupSum(sums.start)};
    if (writer.givesOrder) placeSpans(tally, slot, at.start);
    if (lane == 0) {
      writer.write(at, count, writer.valueOf(key, tally.row->firsts));
      tally.ranks[slot] = writer.job.find.ranked != nullptr
                              ? writer.job.find.rank.ofRun(at.run, at.start, at.start + count)
                              : at.run;
    }
  }
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    orderTallyKernel(Launch /*launch*/, HashTally<Key> tally) {
  const RunWriter<Key>& writer = tally.writer;
  const KeyTable<Key>& all = tally.row->counts;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  const bool isDone = all.size <= tally.hashing.mostKeys();
  const uint32_t runs = all.distinctKeys();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    tally.row->isDone = isDone ? 1 : 0;
    if (writer.job.find.ranked != nullptr) *writer.job.find.ranked = 0;
  }
  if (writer.blockOfRuns() < tally.hashing.slots / kSpanSubgroups) writeRuns(tally, isDone);
  if (!writer.blockPads()) return;
  if (isDone) return writer.finish(runs);
  if (tally.isBounded) writer.fail(tally.hashing.mostKeys());
}

template <class Key>
struct ScatterShared {
  TieCounter::Shared counter;
  Word<Key> keys[kBoundedSlots];
};

// The last pass of a counting sort. It starts to rank its elements while the places are worked out.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    scatterByTallyKernel(Launch launch, HashTally<Key> tally) {
  constexpr unsigned kTurns = TieCounter::kTurns;
  auto& shared = *reinterpret_cast<ScatterShared<Key>*>(vendor::launchShared());
  const RunWriter<Key>& writer = tally.writer;
  const KeyTable<Key>& all = tally.row->counts;
  const Range<uint32_t> span = tally.spans.at(launch.block());
  const uint32_t* const places = tally.placesOf(launch.block());
  vendor::letNextKernelStart();

  // Each subgroup takes consecutive elements. Those past the span's end come after all the others.
  const auto turnsAt = [&](uint32_t first) {
    return lesser(ceilDiv(span.most - first, kSpanThreads), kTurns);
  };
  const auto ownAt = [&](uint32_t first) {
    const unsigned lane = threadIdx.x % kSubgroupLanes;
    return first + (threadIdx.x - lane) * turnsAt(first) + lane;
  };
  Word<Key> keys[kTurns];
  const auto load = [&](uint32_t first) {
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      keys[i] = writer.array.data[lesser(ownAt(first) + i * kSubgroupLanes, span.most - 1)];
    }
  };
  load(span.least);
  const bool hasFailed = all.isFull(tally.hashing);
#pragma unroll
  for (uint32_t first = 0; first < kBoundedSlots; first += kSpanThreads) {
    shared.keys[first + threadIdx.x] = all.keyAt(first + threadIdx.x);
  }
  TieCounter counter(shared.counter, tally.hashing.slots);
  __syncthreads();
  if (hasFailed) return vendor::awaitPreviousKernel();

  for (uint32_t first = span.least;;) {
    const uint32_t own = ownAt(first);
    const unsigned turns = turnsAt(first);
    const auto positionAt = [&](unsigned i) { return own + i * kSubgroupLanes; };
    const auto has = [&](unsigned i) { return i < turns && positionAt(i) < span.most; };
    writer.array.encode(keys);
    uint32_t slots[kTurns];
    tally.hashing.find(shared.keys, keys, slots);
    first += kTurns * kSpanThreads;
    if (first < span.most) load(first);
    uint32_t earlier[kTurns]{};
    counter.count(slots, turns, earlier);

    vendor::awaitPreviousKernel();
    uint32_t starts[kTurns];
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      starts[i] = places[slots[i]];
      if (earlier[i] == 0) slots[i] = tally.ranks[slots[i]];
    }
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      // The host may have changed the keys since they were counted.
      const uint32_t place = (starts[i] & ~kStartsRun) + earlier[i];
      if (has(i) && place < tally.spans.length) writer.job.find.indices[place] = positionAt(i);
      if (has(i) && earlier[i] == 0 && starts[i] >= kStartsRun)
        writer.writeFirst(slots[i], positionAt(i));
    }
    if (first >= span.most) return;
    counter.endTile();
  }
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    lookUpRanksKernel(Launch launch, HashTally<Key> tally) {
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (tally.row->isDone == 0) return;
  const auto& table = KeyTable<Key>::inSharedMemory(
      tally.hashing, [&](uint32_t i) { return tally.row->counts.keys[i]; },
      [&](uint32_t i) { return tally.ranks[i]; });
  writeRanks(tally.writer.job.find.rank, tally.writer.array, tally.spans.at(launch.block()),
             [&](const auto& keys, auto& ranks) {
               tally.hashing.find(table.keys, keys, ranks);
#pragma unroll
               for (uint32_t& rank : ranks) rank = table.numbers[rank];
             });
}

template <class Key>
Task hashTallyOf(const TallyJob& job, const SkippableTask& other, const Hardware& hardware) {
  const Hashing hashing = Hashing::of(job);
  const size_t slots = hashing.slots;
  // Each span's keys take global atomics, which this balances against the time for its elements.
  const auto balanced = static_cast<size_t>(
      std::sqrt(40 * static_cast<double>(job.find.input.width) / static_cast<double>(slots + 256)));
  const size_t mostSpans = std::clamp<size_t>(balanced, 1, kSpansPerUnit * hardware.computeUnits);
  const HashTally<Key> unplaced{RunWriter<Key>::of(job, hardware), hashing,
                                RowSpans::of(job.find.input.width, mostSpans), job.isBounded()};
  const Grid ofSpans = unplaced.spans.grid(sizeof(KeyTable<Key>));
  const Grid ofSlots{unplaced.writer.blocksWith(slots / kSpanSubgroups), kSpanThreads,
                     sizeof(KeyTable<Key>)};
  ScratchLayout layout;
  const auto row = layout.add<RowTally<Key>>(1);
  const auto ranks = layout.add<uint32_t>(slots);
  const auto places = layout.add<uint32_t>(job.find.needsIndices() ? ofSpans.blocks * slots : 0);
  const auto others = layout.add<std::byte>(other.scratchBytes);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            HashTally<Key> tally = unplaced;
            tally.row = row.in(scratch);
            tally.ranks = ranks.in(scratch);
            tally.places = places.in(scratch);
            queue.zero(tally.row, sizeof(*tally.row));
            queue.launchDependent(tallyKeysKernel<Key>, ofSpans, tally);
            queue.launchDependent(orderTallyKernel<Key>, ofSlots, tally);
            if (tally.writer.givesOrder) {
              queue.launchDependent(scatterByTallyKernel<Key>,
                                    tally.spans.grid(sizeof(ScatterShared<Key>)), tally);
            } else if constexpr (sizeof(Key) > 2) {
              if (tally.writer.job.find.ranked != nullptr)
                queue.launchDependent(lookUpRanksKernel<Key>, ofSpans, tally);
            }
            if (other.enqueue) other.enqueue(queue, others.in(scratch), &tally.row->isDone);
          }};
}

}  // namespace

Task hashTally(const TallyJob& job, const SkippableTask& other, const Hardware& hardware) {
  return withUnsigned(bytesOf(job.find.input.dtype),
                      [&]<class Key>(Key) { return hashTallyOf<Key>(job, other, hardware); });
}

}  // namespace hipsort::gpu
