// Argsort by counting, for keys with a narrow range or few distinct values.
//
// A first pass notes each key's slot, and the keys aren't read again. The counts therefore hold
// even if another thread changes the keys.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <span>
#include <utility>

#include "cpu/ops/sort/dictionary.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {

struct CountedOrder {
  int32_t* indices;
  uint32_t* heads =
      nullptr;  // If given, a mask of the sorted positions at which runs of ties start.
};

// Sets bits that come in ascending order, and ignores those from `length` on. It never reads a word
// back, which would wait for the last store.
class AscendingBits {
 public:
  AscendingBits(uint32_t* words, size_t length) : words_(words), length_(length) {
    if (words != nullptr) std::fill_n(words, maskWords(length), 0);
  }

  void set(size_t position) {
    if (words_ == nullptr || position >= length_) return;
    bits_ &= -static_cast<uint32_t>(position / kMaskBits == word_);
    word_ = position / kMaskBits;
    words_[word_] = bits_ |= 1U << position % kMaskBits;
  }

 private:
  uint32_t* words_;
  size_t length_;
  size_t word_ = 0;
  uint32_t bits_ = 0;
};

// Each chunk of the row has a thread, and is cut into `Streams` parts with counters of their own.
// Those take turns, because an increment must wait for the last one of the same counter.
template <class Slot, size_t Streams>
class SlotSorter {
 public:
  SlotSorter(std::span<const Slot> slots, size_t slotCount, size_t chunks, Workspace workspace)
      : slots_(slots),
        chunks_(chunks),
        tableSize_(scratchFor<uint32_t>(Streams * slotCount) / sizeof(uint32_t)),
        tables_(workspace.take<uint32_t>(chunks * tableSize_)) {}

  // slotAt(rank, chunk) is the slot that the value of this rank has in that chunk, or kNoSlot.
  template <class SlotAt>
  void run(size_t ranks, const SlotAt& slotAt, CountedOrder order) const {
    // A new result is in no cache. Clearing is the quickest way to bring it there, if it fits and
    // each counter writes too little of it for prefetching to pay.
    const bool clears = slots_.size() <= std::min(size_t{1} << 20, 256 * tableSize_);
    forEachChunk(slots_.size(), chunks_, [&](Chunk chunk) {
      if (clears) std::fill_n(order.indices + chunk.first, chunk.count, 0);
      std::fill_n(tableOf(chunk.number), tableSize_, 0);
      forEachCounter(chunk, [](size_t /*index*/, uint32_t& count) { ++count; });
    });
    const auto startAll = [&](size_t chunks) {
      AscendingBits heads(order.heads, slots_.size());
      uint32_t start = 0;
      for (size_t rank = 0; rank < ranks; ++rank) {
        heads.set(start);
        for (size_t chunk = 0; chunk < chunks; ++chunk) {
          const size_t slot = slotAt(rank, chunk);
          if (slot == kNoSlot) continue;
          uint32_t* counters = tableOf(chunk) + Streams * slot;
          for (size_t i = 0; i < Streams; ++i) start += std::exchange(counters[i], start);
        }
      }
    };
    chunks_ == 1 ? startAll(1) : startAll(chunks_);
    forEachChunk(slots_.size(), chunks_, [&](Chunk chunk) {
      const auto place = [indices = order.indices](size_t index, uint32_t& next) {
        indices[next++] = static_cast<int32_t>(index);
      };
      if (clears) return forEachCounter(chunk, place);
      forEachCounter(chunk, [place, indices = order.indices](size_t index, uint32_t& next) {
        __builtin_prefetch(indices + next + kWidestLanes / 2, 1);
        place(index, next);
      });
    });
  }

 private:
  uint32_t* tableOf(size_t chunk) const { return tables_ + chunk * tableSize_; }

  template <class Visit>
  void forEachCounter(Chunk chunk, const Visit visit) const {
    const Slot* slots = slots_.data();
    uint32_t* table = tableOf(chunk.number);
    const size_t part = chunk.count / Streams;
#pragma GCC unroll 2
    for (size_t i = chunk.first; i < chunk.first + part; ++i) {
#pragma GCC unroll 4
      for (size_t stream = 0; stream < Streams; ++stream) {
        visit(i + stream * part, table[Streams * slots[i + stream * part] + stream]);
      }
    }
    for (size_t i = chunk.first + Streams * part; i < chunk.end(); ++i) {
      visit(i, table[Streams * slots[i] + Streams - 1]);
    }
  }

  std::span<const Slot> slots_;
  size_t chunks_;
  size_t tableSize_;
  uint32_t* tables_;
};

// Takes 4 bytes of scratch for each slot of each chunk, or at most one for each key.
template <class Slot, class SlotAt>
void argsortSlots(std::span<const Slot> slots, size_t slotCount, size_t chunks, size_t ranks,
                  const SlotAt& slotAt, CountedOrder order, Workspace workspace) {
  constexpr size_t kMostSlotsInStreams = 128;
  if constexpr (sizeof(Slot) == 2) {
    if (slotCount <= std::min(kMostSlotsInStreams, slots.size() / 16))
      return SlotSorter<Slot, 4>(slots, slotCount, chunks, workspace).run(ranks, slotAt, order);
  }
  SlotSorter<Slot, 1>(slots, slotCount, chunks, workspace).run(ranks, slotAt, order);
}

// A larger table of counters would not stay in the cache.
inline constexpr size_t kMostSlots = size_t{1} << 20;

template <class Slot, class Key>
void noteSlots(Keys<Key> keys, KeyRange<Ordinal<Key>> extent, Slot* slots) {
  vectorized([=] {
    // No store can change these copies.
    const std::span from(keys.data, keys.count);
    const KeyOrder<Key> order = keys.order;
    const KeyRange<Ordinal<Key>> range = extent;
    Slot* const to = slots;
    const auto noteAll = [&](const KeyOrder<Key> own) {
      for (size_t i = 0; i < from.size(); ++i) {
        const auto step = distance(range.bounds.low, ordinalOf(from[i], own)) >> range.stepBits;
        to[i] = static_cast<Slot>(std::min(step, range.steps()));
      }
    };
    // With these constants, the loop for integers leaves out the steps for floats.
    order.floatMask == 0 ? noteAll({.flip = order.flip}) : noteAll(order);
  });
}

// Each step of the extent has a slot. They number at most kMostSlots, and at most the keys.
// Takes 8 bytes of scratch a key.
template <class Key, class Slot = uint16_t>
void argsortNarrow(Keys<Key> keys, KeyRange<Ordinal<Key>> extent, CountedOrder order,
                   Workspace workspace) {
  const size_t slotCount = extent.steps() + 1;
  if constexpr (sizeof(Slot) == 2 && sizeof(Key) > 2) {
    if (slotCount > size_t{1} << 16)
      return argsortNarrow<Key, uint32_t>(keys, extent, order, workspace);
  }
  const size_t chunks = threadsFor(
      keys.count, std::max(kSortedKeysPerThread, slotCount + kWidestLanes), workspace.threads);
  auto* slots = workspace.take<Slot>(keys.count);
  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    noteSlots(keys.slice(chunk.first, chunk.count), extent, slots + chunk.first);
  });
  argsortSlots<Slot>(
      {slots, keys.count}, slotCount, chunks, slotCount,
      [](size_t rank, size_t /*chunk*/) { return rank; }, order, workspace);
}

// False, with nothing written, if a chunk of the keys has more than `mostValues`, which is a power
// of two. Each of those takes 64 bytes of scratch a chunk, and each key takes 3.
template <class Key>
bool argsortFewValues(Keys<Key> keys, size_t mostValues, CountedOrder order, Workspace workspace) {
  using T = Ordinal<Key>;
  const size_t chunks = threadsFor(keys.count, kSortedKeysPerThread, workspace.threads);
  auto* slots = workspace.take<uint16_t>(keys.count);
  T* values = workspace.take<T>(chunks * mostValues);
  const std::span dictionaries(workspace.take<Dictionary<T>>(chunks), chunks);
  for (Dictionary<T>& dictionary : dictionaries) dictionary = {mostValues, workspace};

  std::atomic<bool> few = true;
  forEachChunk(keys.count, chunks, [&](Chunk chunk) {
    if (!dictionaries[chunk.number].number(keys.slice(chunk.first, chunk.count),
                                           slots + chunk.first))
      few = false;
  });
  if (!few) return false;

  T* end = values;
  size_t slotCount = 0;
  for (const Dictionary<T>& dictionary : dictionaries) {
    dictionary.copyValues(end);
    end += dictionary.size();
    slotCount = std::max(slotCount, dictionary.size());
  }
  ordinalLoops<T>().sort({values, static_cast<size_t>(end - values)});
  argsortSlots<uint16_t>(
      {slots, keys.count}, slotCount, chunks, std::unique(values, end) - values,
      [&](size_t rank, size_t chunk) { return dictionaries[chunk].numberOf(values[rank]); }, order,
      workspace);
  return true;
}

template <class Key, class T = Ordinal<Key>>
std::span<const T> sortedSample(Keys<Key> keys, size_t size, Workspace workspace) {
  auto* bits = workspace.take<Key>(size);
  auto* sample = workspace.take<T>(size);
  for (size_t i = 0; i < size; ++i) bits[i] = keys.data[samplePosition(i, keys.count)];
  keyLoops<Key>().encode({bits, size, keys.order}, sample);
  ordinalLoops<T>().sort({sample, size});
  return {sample, size};
}

// The same, if a sample shows that the row may have few values. Takes 8 bytes of scratch a key.
template <class Key>
bool argsortIfTied(Keys<Key> keys, CountedOrder order, Workspace workspace) {
  constexpr size_t kFewestKeys = 1024;
  if (keys.count < kFewestKeys) return false;
  const size_t mostValues =
      std::min(std::bit_floor(keys.count / 16), Dictionary<Ordinal<Key>>::kMostValues);
  // With `mostValues`, this many keys have about eight ties.
  const auto sample = sortedSample(keys, static_cast<size_t>(4 * std::sqrt(mostValues)), workspace);
  size_t ties = 0;
  for (size_t i = 1; i < sample.size(); ++i) ties += sample[i] == sample[i - 1] ? 1 : 0;
  return ties >= 3 && argsortFewValues(keys, mostValues, order, workspace);
}

}  // namespace hipsort::cpu
