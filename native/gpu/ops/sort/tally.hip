// Counts the distinct keys of one long row in a hash table. If they fit, their counts give the
// sorted row, its runs and its ranks, with no sort. If not, that shows early, and a sort follows.
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/tile_spans.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kSlotBits = 12;
// Zero marks a free slot, so the key zero has one more slot to itself.
constexpr uint32_t kZeroSlot = 1U << kSlotBits;
constexpr uint32_t kSlots = kZeroSlot + 1;
constexpr uint32_t kMostKeys = kSlots * 5 / 8;
constexpr unsigned kMostProbes = 48;  // Only keys made to collide come near this.
// The tally gives up if its sample has more distinct keys than this. A sample of kSpanThreads
// elements from kMostKeys equally likely values has 464 ± 6. The limit is lower for 16-bit keys:
// half floats have a long tail of rare values, and sort in only two radix passes anyway.
template <class Key>
constexpr uint32_t kMostKeysInSample = sizeof(Key) == 2 ? 280 : 488;

// A hash table with open addressing, which starts zeroed. Each key has a number: its count, or its
// rank in lookUpRanksKernel.
template <class Key>
struct KeyTable {
  using W = Word<Key>;
  using Atomic = std::conditional_t<sizeof(Key) == 8, unsigned long long, unsigned>;

  Atomic keys[kSlots];
  uint32_t numbers[kSlots + 1];
  uint32_t size;  // Above kMostKeys, the table is of no use.

  // The whole block calls it. keyAt(slot) and numberAt(slot) give the contents.
  template <class KeyAt, class NumberAt>
  static HIPSORT_DEVICE KeyTable& inSharedMemory(const KeyAt& keyAt, const NumberAt& numberAt) {
    auto& table = *reinterpret_cast<KeyTable*>(vendor::launchShared());
#pragma unroll
    for (uint32_t first = 0; first < kSlots; first += kSpanThreads) {
      const uint32_t slot = first + threadIdx.x;
      if (slot >= kSlots) break;
      table.keys[slot] = keyAt(slot);
      table.numbers[slot] = numberAt(slot);
    }
    if (threadIdx.x == 0) table.size = 0;
    __syncthreads();
    return table;
  }

  // Fibonacci hashing, with which consecutive integers hardly collide.
  static HIPSORT_DEVICE uint32_t hashOf(W key) {
    const auto high = static_cast<uint32_t>(uint64_t{key} >> 32);
    return (static_cast<uint32_t>(key) + (high ^ high >> 13) * 0x85EBCA77U) * 0x9E3779B1U;
  }

  static HIPSORT_DEVICE uint32_t firstSlot(W key) {
    return key == 0 ? kZeroSlot : hashOf(key) >> (32 - kSlotBits);
  }

  static HIPSORT_DEVICE uint32_t slotAfter(uint32_t slot, W key) {
    return (slot + ((hashOf(key) ^ hashOf(key) >> 11) | 1)) % kZeroSlot;
  }

  // Other threads may be adding keys. A slot changes only once, from zero.
  HIPSORT_DEVICE W keyAt(uint32_t slot) const {
    return *static_cast<const volatile Atomic*>(&keys[slot]);
  }

  HIPSORT_DEVICE bool isFull() const {
    return *static_cast<const volatile uint32_t*>(&size) > kMostKeys;
  }

  // Finds the key's slot, or takes a free one for it. If it finds neither, the table is full.
  HIPSORT_DEVICE uint32_t slotOf(W key) {
    uint32_t slot = firstSlot(key);
#pragma unroll 1
    for (unsigned probe = 0; probe < kMostProbes; ++probe, slot = slotAfter(slot, key)) {
      W found = keyAt(slot);
      if (found == key) return slot;
      if (found == 0) found = atomicCAS(&keys[slot], Atomic{0}, static_cast<Atomic>(key));
      if (found == 0) atomicAdd(&size, 1U);
      if (found == 0 || found == key) return slot;
    }
    atomicMax(&size, kSlots);
    return kZeroSlot;
  }

  // The fast path: counts each held key that is found at its first probe. `wanted` has a bit for
  // each key to count, and the result has a bit for each of those that missed.
  HIPSORT_DEVICE uint32_t countAtFirstSlots(const W (&held)[kSpanPer], uint32_t wanted) {
    constexpr unsigned kInFlight = 5;
#pragma unroll
    for (unsigned start = 0; start < kSpanPer; start += kInFlight) {
      W found[kInFlight];
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) found[i] = keyAt(firstSlot(held[start + i]));
#pragma unroll
      for (unsigned i = start; i < start + kInFlight; ++i) {
        // A miss counts past the last slot, which is quicker than a branch.
        const bool isHit = (wanted >> i & 1) != 0 && found[i - start] == held[i];
        atomicAdd(&numbers[isHit ? firstSlot(held[i]) : kSlots], 1U);
        wanted ^= isHit ? 1U << i : 0;
      }
    }
    return wanted;
  }
};

template <class Key>
struct TallyScratch {
  KeyTable<Key> counts;
  uint32_t isDone;
  uint32_t runs;
  uint32_t starts[kSlots + 1];  // Of each run, and the row's end.
  Key values[kSlots];           // Of each run.
  int32_t ranks[kSlots];        // Of each slot's key.
};

// Each block counts its span in shared memory, and then adds that to the row's table.
template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    tallyKeysKernel(Launch launch, KeyArray<Key> array, TileSpans spans, KeyTable<Key>* all,
                    uint32_t* heads) {
  using W = Word<Key>;
  const auto zero = [](uint32_t /*slot*/) { return 0U; };
  auto& own = KeyTable<Key>::inSharedMemory(zero, zero);
  const TileSpan span = spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();

  // A sample enters the common keys, and shows at once if there are far too many.
  own.slotOf(array.sample(spans.width));
  __syncthreads();
  const bool isHopeless = own.size > kMostKeysInSample<Key>;
  __syncthreads();

  // Count.
  for (size_t first = span.first; first < span.end && !isHopeless; first += kSpanTile) {
    const TileShare share(first, span.end);
    W keys[kSpanPer]{};
    uint32_t missed = 0;
    if (!own.isFull()) {
      array.read(keys, share);
      missed = own.countAtFirstSlots(keys, lowBits(share.turns()));
    }
    // Lanes miss at different turns, so each goes through its own misses.
    for (uint32_t left = ~subgroupMin(~popCount(missed)); left > 0; --left, missed &= missed - 1) {
      W key = 0;
#pragma unroll
      for (unsigned i = 0; i < kSpanPer; ++i) key = (missed & -missed) == 1U << i ? keys[i] : key;
      if (missed != 0 && !own.isFull()) atomicAdd(&own.numbers[own.slotOf(key)], 1U);
      vendor::reconverge();
    }
  }
  __syncthreads();
  if (isHopeless || own.isFull()) {
    if (threadIdx.x == 0) atomicMax(&all->size, kSlots);
    return;
  }

  // Add to the row's table. Each thread goes through its own taken slots.
  for (uint32_t slot = threadIdx.x;; slot += kSpanThreads) {
    while (slot < kSlots && own.numbers[slot] == 0) slot += kSpanThreads;
    if (slot >= kSlots || all->isFull()) break;
    atomicAdd(&all->numbers[all->slotOf(own.keys[slot])], own.numbers[slot]);
  }
  if (heads != nullptr) clearBits(heads, span);
}

// Orders the distinct keys without a sort. A subgroup takes one slot. The number of lesser keys is
// that key's run, and the sum of their counts is where the run starts.
template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    orderTallyKernel(Launch launch, TallyScratch<Key>* tally, KeyOrder<Key> order, FindRuns op) {
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const auto thread = static_cast<uint32_t>(launch.block()) * kSpanThreads + threadIdx.x;
  const uint32_t slot = thread / kSubgroupLanes;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const bool isDone = !tally->counts.isFull();
  if (thread == 0) tally->isDone = isDone ? 1 : 0;
  if (thread == 0 && op.ranked != nullptr) *op.ranked = isDone ? 1 : 0;
  if (!isDone) return;

  const auto& table =
      KeyTable<Key>::inSharedMemory([&](uint32_t i) { return tally->counts.keys[i]; },
                                    [&](uint32_t i) { return tally->counts.numbers[i]; });
  const uint32_t count = slot < kSlots ? table.numbers[slot] : 0;
  const Word<Key> key = count > 0 ? table.keys[slot] : 0;
  uint32_t run = 0;
  uint32_t start = 0;
  if (key != 0) {
#pragma unroll 16
    for (uint32_t other = lane; other < kSlots; other += kSubgroupLanes) {
      const uint32_t elements = table.numbers[other];
      const bool isLess = table.keys[other] < key;
      run += isLess && elements > 0 ? 1 : 0;
      start += isLess ? elements : 0;
    }
  }
  run = subgroupSum(run);
  start = subgroupSum(start);
  if (count == 0 || lane != 0) return;

  const Key value = order.decode(static_cast<Key>(key));
  tally->starts[run] = start;
  tally->values[run] = value;
  if (start + count == op.input.width) {
    tally->starts[run + 1] = start + count;
    tally->runs = run + 1;
  }
  if (op.ranked != nullptr) tally->ranks[slot] = op.rank.ofRun(run, start, start + count);
  if (op.heads == nullptr) return;
  static_cast<Key*>(op.sorted)[start] = value;
  atomicOr(&op.heads[start / kMaskBits], 1U << start % kMaskBits);
}

// Writes the sorted row. Each thread finds the run that it has reached by binary search.
template <class Key>
__global__ void __launch_bounds__(kSpanThreads)
    fillRunsKernel(Launch launch, const TallyScratch<Key>* tally, TileSpans spans, Key* sorted) {
  const TileSpan span = spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (tally->isDone == 0) return;
  const auto spanEnd = static_cast<uint32_t>(span.end);
  uint32_t run = 0;
  for (auto place = static_cast<uint32_t>(span.first) + threadIdx.x; place < spanEnd;) {
    for (uint32_t after = tally->runs; run + 1 < after;) {
      const uint32_t probe = (run + after) / 2;
      const bool isReached = tally->starts[probe] <= place;
      run = isReached ? probe : run;
      after = isReached ? after : probe;
    }
    const Key value = tally->values[run];
    const uint32_t end = lesser(tally->starts[run + 1], spanEnd);
    for (; place < end; place += kSpanThreads) sorted[place] = value;
  }
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    lookUpRanksKernel(Launch launch, const TallyScratch<Key>* tally, KeyArray<Key> array,
                      TileSpans spans, Rank op) {
  const TileSpan span = spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (tally->isDone == 0) return;
  auto& table = KeyTable<Key>::inSharedMemory([&](uint32_t i) { return tally->counts.keys[i]; },
                                              [&](uint32_t i) { return tally->ranks[i]; });
  for (size_t first = span.first; first < span.end; first += kSpanTile) {
    const TileShare share(first, span.end);
    Word<Key> keys[kSpanPer];
    array.read(keys, share);
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const size_t position = first + TileShare::column(i);
      const auto rank = static_cast<int32_t>(table.numbers[table.slotOf(keys[i])]);
      vendor::reconverge();
      if (share.has(i)) op.ranks[position] = isSet(op.valid.words, position) ? rank : op.lowest - 1;
    }
  }
}

template <class Key>
Task tallyOf(const FindRuns& op, Zeros zeros, const SkippableTask& sort, const Hardware& hardware) {
  const TileSpans spans = TileSpans::of(1, op.input.width, hardware);
  const KeyArray<Key> keys{static_cast<const Key*>(op.input.data),
                           KeyOrder<Key>::of(op.input.dtype, op.order, zeros)};
  const Grid withTable = spans.grid(sizeof(KeyTable<Key>));
  const Grid ofSlots{ceilDiv(kSlots * kSubgroupLanes, kSpanThreads), kSpanThreads,
                     sizeof(KeyTable<Key>)};
  ScratchLayout layout;
  const auto own = layout.add<TallyScratch<Key>>(1);
  const auto others = layout.add<std::byte>(sort.scratchBytes);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            TallyScratch<Key>* const tally = own.in(scratch);
            queue.zero(&tally->counts, sizeof(tally->counts));
            queue.launchDependent(tallyKeysKernel<Key>, withTable, keys, spans, &tally->counts,
                                  op.heads);
            queue.launchDependent(orderTallyKernel<Key>, ofSlots, tally, keys.order, op);
            if (op.heads == nullptr) {
              queue.launchDependent(fillRunsKernel<Key>, spans.grid(), tally, spans,
                                    static_cast<Key*>(op.sorted));
            } else if (op.ranked != nullptr) {
              queue.launchDependent(lookUpRanksKernel<Key>, withTable, tally, keys, spans, op.rank);
            }
            sort.enqueue(queue, others.in(scratch), &tally->isDone);
          }};
}

}  // namespace

Task tally(const FindRuns& op, Zeros zeros, const SkippableTask& sort, const Hardware& hardware) {
  return withUnsigned(bytesOf(op.input.dtype),
                      [&]<class Key>(Key) { return tallyOf<Key>(op, zeros, sort, hardware); });
}

}  // namespace hipsort::gpu
