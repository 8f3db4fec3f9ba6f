// The hash table of a tally, with open addressing. Each key has a number, which is its count at
// first.
#pragma once

#include <bit>
#include <random>

#include "gpu/ops/sort/tally/row_spans.h"
#include "gpu/ops/sort/tally/run_writer.h"

namespace hipsort::gpu {

inline constexpr unsigned kLeastSlotBits = 5;
inline constexpr unsigned kMostSlotBits = 12;
inline constexpr uint32_t kMostSlots = 1U << kMostSlotBits;
inline constexpr uint32_t kBoundedSlots = kMostSlots / 2;
// A number past the last slot's, for lanes that have no key. That is quicker than a branch.
inline constexpr uint32_t kSpareSlot = kMostSlots;

// Which slots a key tries. Zero marks a free slot, so the key zero has the first to itself.
struct Hashing {
  uint32_t slots;
  uint32_t shift;       // From a hash to a slot.
  uint32_t reciprocal;  // Of the greatest prime below `slots`.
  uint32_t seed;        // It changes no result, but keeps any fixed keys from always colliding.

  static Hashing of(const TallyJob& job) {
    static const uint32_t seed = std::random_device{}() | 1;
    static_assert(kMostTalliedKeys == kMostSlots * 3 / 4);
    const size_t slots = job.isBounded()
                             ? std::clamp<size_t>(std::bit_ceil(2 * job.list.starts.size),
                                                  1 << kLeastSlotBits, kBoundedSlots)
                             : kMostSlots;
    constexpr uint32_t kPrimeBelow[] = {31, 61, 127, 251, 509, 1021, 2039, 4093};
    const auto bits = static_cast<uint32_t>(std::countr_zero(slots));
    return {1U << bits, 32 - bits, (UINT32_MAX / kPrimeBelow[bits - kLeastSlotBits] + 1) | 1, seed};
  }

  HIPSORT_DEVICE uint32_t mostKeys() const { return slots * 3 / 4; }

  // Nearly the remainder by the prime, as a fraction. Evenly spaced keys then don't collide.
  HIPSORT_DEVICE uint32_t hashOf(uint64_t key) const {
    const auto high = static_cast<uint32_t>(key >> 32);
    return (static_cast<uint32_t>(key) + (high ^ high >> 13) * seed) * reciprocal;
  }

  HIPSORT_DEVICE uint32_t firstSlot(uint64_t key) const {
    return key == 0 ? 0 : 1 + static_cast<uint32_t>(uint64_t{hashOf(key)} * (slots - 1) >> 32);
  }

  // An odd step reaches every slot.
  HIPSORT_DEVICE uint32_t slotAfter(uint32_t slot, uint64_t key) const {
    const uint32_t step = (hashOf(key) ^ hashOf(key) >> 11) * seed >> shift | 1;
    slot = (slot + step) & (slots - 1);
    return slot != 0 ? slot : step;
  }

  // Finds the slot of each held key in a finished table. A missing key gets a free slot.
  template <class Stored, class W, unsigned kTurns>
  HIPSORT_DEVICE void find(const Stored* keys, const W (&held)[kTurns],
                           uint32_t (&found)[kTurns]) const {
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) found[i] = firstSlot(held[i]);
    const auto misses = [&] {
      uint32_t missed = 0;
#pragma unroll
      for (unsigned i = 0; i < kTurns; ++i) {
        const W key = keys[found[i]];
        missed |= key != held[i] && key != 0 ? 1U << i : 0;
      }
      return missed;
    };
    for (uint32_t missed = misses(); missed != 0; missed = misses()) {
#pragma unroll
      for (unsigned i = 0; i < kTurns; ++i) {
        found[i] = (missed >> i & 1) != 0 ? slotAfter(found[i], held[i]) : found[i];
      }
    }
  }
};

// Neighbours that one load can fetch.
template <class T>
struct alignas(16) Four {
  T values[4];

  static HIPSORT_DEVICE Four at(const T* first) { return *reinterpret_cast<const Four*>(first); }
};

// It starts zeroed.
template <class Key>
struct alignas(16) KeyTable {
  using W = Word<Key>;
  using Atomic = std::conditional_t<sizeof(Key) == 8, unsigned long long, unsigned>;

  Atomic keys[kMostSlots];
  uint32_t numbers[kMostSlots + 1];
  uint32_t size;  // Of the keys other than zero. Above mostKeys(), the table is of no use.

  // The whole block calls it. keyAt(slot) and numberAt(slot) give the contents.
  template <class KeyAt, class NumberAt>
  static HIPSORT_DEVICE KeyTable& inSharedMemory(Hashing hashing, const KeyAt& keyAt,
                                                 const NumberAt& numberAt) {
    auto& table = *reinterpret_cast<KeyTable*>(vendor::launchShared());
#pragma unroll
    for (uint32_t first = 0; first < kMostSlots; first += kSpanThreads) {
      const uint32_t slot = first + threadIdx.x;
      table.keys[slot] = slot < hashing.slots ? keyAt(slot) : 0;
      table.numbers[slot] = slot < hashing.slots ? numberAt(slot) : 0;
    }
    if (threadIdx.x == 0) table.size = table.numbers[kSpareSlot] = 0;
    __syncthreads();
    return table;
  }

  static HIPSORT_DEVICE KeyTable& emptyInSharedMemory(Hashing hashing) {
    const auto zero = [](uint32_t /*slot*/) { return 0U; };
    return inSharedMemory(hashing, zero, zero);
  }

  // Other threads may be adding keys. A slot changes only once, from zero.
  HIPSORT_DEVICE W keyAt(uint32_t slot) const {
    return *static_cast<const volatile Atomic*>(&keys[slot]);
  }

  HIPSORT_DEVICE bool isFull(Hashing hashing) const {
    return *static_cast<const volatile uint32_t*>(&size) > hashing.mostKeys();
  }

  HIPSORT_DEVICE void giveUp() { atomicMax(&size, kMostSlots); }

  HIPSORT_DEVICE uint32_t distinctKeys() const { return size + (numbers[0] > 0 ? 1 : 0); }

  // Puts the key in the slot if that is free, and gives what was there.
  HIPSORT_DEVICE W offer(uint32_t slot, W key) {
    return atomicCAS(&keys[slot], Atomic{0}, static_cast<Atomic>(key));
  }

  // Finds the key's slot, or takes a free one for it. If it finds neither, the table is full.
  HIPSORT_DEVICE uint32_t slotOf(Hashing hashing, W key) {
    uint32_t slot = hashing.firstSlot(key);
#pragma unroll 1
    for (uint32_t probe = 1; probe < hashing.slots; ++probe) {
      W found = keyAt(slot);
      if (found == key) return slot;
      if (found == 0) found = offer(slot, key);
      if (found == 0) atomicAdd(&size, 1U);
      if (found == 0 || found == key) return slot;
      if (probe % 8 == 0 && isFull(hashing)) break;
      slot = hashing.slotAfter(slot, key);
    }
    giveUp();
    return 0;
  }

  // Starts to fetch the first tile that count() reads of a span.
  static HIPSORT_DEVICE void prefetch(const KeyArray<Key>& array, Range<uint32_t> span) {
    const uint32_t ahead = threadIdx.x * (128 / sizeof(Key));
    if (ahead < Share::kTile && span.least + ahead < span.most)
      vendor::prefetch(array.data + span.least + ahead);
  }

  // Counts a span's keys, until the table is full. Those before `split` are counted apart, from
  // kBoundedSlots on. Whole subgroups call it.
  HIPSORT_DEVICE void count(Hashing hashing, const KeyArray<Key>& array, Range<uint32_t> span,
                            uint32_t split = 0) {
    for (Share share{span}; share.anyHas(0); share.advance()) {
      if (votesOf(isFull(hashing)) != 0) return;
      W held[kHeld];
      share.read(held, array);
      prefetch(array, {share.span.least + Share::kTile, span.most});
      const auto numberOf = [&](uint32_t slot, unsigned turn) {
        return share.position(turn) < split ? slot + kBoundedSlots : slot;
      };
      // The first turn goes ahead, so that few threads race to enter a common key.
      uint32_t left = lowBits(share.turns());
      countAtFirstSlots<0, 1>(hashing, held, left, numberOf);
      if (share.anyHas(1)) countAtFirstSlots<1, 5>(hashing, held, left, numberOf);
      if (share.anyHas(6)) countAtFirstSlots<6, 5>(hashing, held, left, numberOf);
      if (share.anyHas(11)) countAtFirstSlots<11, 5>(hashing, held, left, numberOf);
      // Lanes miss at different turns, so each goes through its own misses.
      for (; votesOf(left != 0) != 0; left &= left - 1) {
        const unsigned turn = __ffs(static_cast<int>(left)) - 1;
        W key = 0;
#pragma unroll
        for (unsigned i = 0; i < kHeld; ++i) key = turn == i ? held[i] : key;
        if (left != 0) atomicAdd(&numbers[numberOf(slotOf(hashing, key), turn)], 1U);
        vendor::reconverge();
      }
    }
  }

  // The number of keys below `key`, and of their elements, in one of `lanes` shares of the slots.
  HIPSORT_DEVICE RunStart lesserThan(Hashing hashing, W key, uint32_t lane, uint32_t lanes) const {
    RunStart sums{};
#pragma unroll 4
    for (uint32_t first = 4 * lane; first < hashing.slots; first += 4 * lanes) {
      const auto others = Four<Atomic>::at(keys + first);
      const auto counts = Four<uint32_t>::at(numbers + first);
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        const uint32_t elements = others.values[i] < key ? counts.values[i] : 0;
        sums.run += lesser(elements, 1U);
        sums.start += elements;
      }
    }
    return sums;
  }

 private:
  static constexpr unsigned kHeld = 16;
  using Share = StripedShare<kHeld>;

  // The fast path, with hardly a branch. Of the turns whose bit is in `left`, it counts and clears
  // those whose key has its first slot, or can take it.
  template <unsigned kFirst, unsigned kTurns, class NumberOf>
  HIPSORT_DEVICE void countAtFirstSlots(Hashing hashing, const W (&held)[kHeld], uint32_t& left,
                                        const NumberOf& numberOf) {
    uint32_t slots[kTurns];
    W found[kTurns];
    uint32_t vacant = 0;
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      slots[i] = hashing.firstSlot(held[kFirst + i]);
      found[i] = keyAt(slots[i]);
      vacant |= found[i] == 0 && slots[i] != 0 ? 1U << i : 0;
    }
    vacant &= left >> kFirst;
    if (vacant != 0) {
      uint32_t taken = 0;
#pragma unroll
      for (unsigned i = 0; i < kTurns; ++i) {
        if ((vacant >> i & 1) != 0) found[i] = offer(slots[i], held[kFirst + i]);
      }
#pragma unroll
      for (unsigned i = 0; i < kTurns; ++i) {
        const bool isTaken = (vacant >> i & 1) != 0 && found[i] == 0;
        taken += isTaken ? 1 : 0;
        found[i] = isTaken ? held[kFirst + i] : found[i];
      }
      for (; taken > 0; --taken) atomicAdd(&size, 1U);  // Lanes that add 1 don't conflict.
    }
    vendor::reconverge();
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) {
      const unsigned turn = kFirst + i;
      const bool isHit = (left >> turn & 1) != 0 && found[i] == held[turn];
      atomicAdd(&numbers[isHit ? numberOf(slots[i], turn) : kSpareSlot], 1U);
      left ^= isHit ? 1U << turn : 0;
    }
  }
};

}  // namespace hipsort::gpu
