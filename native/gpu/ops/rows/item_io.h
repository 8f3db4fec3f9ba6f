// How a kernel reads the items of a PartialSort, and writes its results.
#pragma once

#include "common/key_order.h"
#include "gpu/block/item.h"
#include "gpu/ops/rows/partial_sort.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

template <class Key>
KeyOrder<Key> keyOrderOf(const PartialSort& job) {
  return KeyOrder<Key>::of(job.input.dtype, job.order, job.zeros);
}

template <class Key>
struct ItemReader {
  const Key* data;
  const int32_t* positions;  // Null where an element's position is its column.
  const int32_t* lengths;
  size_t stride;
  size_t rows;
  uint32_t width;
  KeyOrder<Key> order;
  Mask mask{};

  static ItemReader of(const PartialSort& job) {
    return {static_cast<const Key*>(job.preselected ? job.keys : job.input.data),
            job.preselected ? job.indices : nullptr,
            job.lengths,
            job.preselected ? job.k : job.input.stride,
            job.input.count,
            static_cast<uint32_t>(job.problem().width),
            keyOrderOf<Key>(job),
            job.mask};
  }

  // Reads the columns columnOf(0) to columnOf(kCount - 1), which must all be in the row.
  template <unsigned kCount, class ColumnOf>
  HIPSORT_DEVICE void readInside(Item<Key> (&items)[kCount], size_t row,
                                 const ColumnOf& columnOf) const {
    const Key* const from = vendor::keptInRegisters(data + row * stride);
    Key bits[kCount];
    uint32_t indices[kCount];
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      bits[i] = from[columnOf(i)];
      indices[i] = static_cast<uint32_t>(columnOf(i));
    }
    if (positions != nullptr) {
      const int32_t* const ofRow = vendor::keptInRegisters(positions + row * stride);
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) indices[i] = ofRow[columnOf(i)];
    }
    if (order.flip != 0) {
#pragma unroll
      for (Key& key : bits) key = order.encode(key);
    }
    if (lengths != nullptr) [[unlikely]] {
      const auto length = static_cast<uint32_t>(lengths[row]);
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) bits[i] = lastUnless(indices[i] < length, bits[i]);
    }
    if (mask.words != nullptr) [[unlikely]] {
      const uint32_t* const words = vendor::keptInRegisters(mask.words + row * mask.stride);
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) {
        bits[i] =
            lastUnless((words[indices[i] / kMaskBits] >> indices[i] % kMaskBits & 1) != 0, bits[i]);
      }
    }
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) items[i] = Item<Key>::of(bits[i], indices[i]);
  }

  // The same, where columns from `end` on give padding. The loads are unconditional, so that all
  // are in flight together.
  template <unsigned kCount, class ColumnOf>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kCount], size_t row, uint32_t end,
                           const ColumnOf& columnOf) const {
    readInside(items, row, [&](unsigned i) { return lesser<uint32_t>(columnOf(i), end - 1); });
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      items[i] = pick(columnOf(i) < end, items[i], Item<Key>::last());
    }
  }

  HIPSORT_DEVICE Key masked(Key key, size_t row, uint32_t position) const {
    const bool counts = lengths == nullptr || position < static_cast<uint32_t>(lengths[row]);
    return lastUnless(counts && mask.allows(row, position), key);
  }

  static HIPSORT_DEVICE Key lastUnless(bool counts, Key key) {
    return counts ? key : KeyOrder<Key>::kLast;
  }
};

template <class Element>
HIPSORT_DEVICE void copyElement(void* to, size_t toIndex, const void* from, size_t fromIndex) {
  static_cast<Element*>(to)[toIndex] = static_cast<const Element*>(from)[fromIndex];
}

// Of 1, 2, 4 or 8 bytes. With zero, it copies nothing.
HIPSORT_DEVICE void copyElement(size_t bytes, void* to, size_t toIndex, const void* from,
                                size_t fromIndex) {
  if (bytes == 0) return;
  if (bytes == 1) copyElement<uint8_t>(to, toIndex, from, fromIndex);
  if (bytes == 2) copyElement<uint16_t>(to, toIndex, from, fromIndex);
  if (bytes == 4) copyElement<uint32_t>(to, toIndex, from, fromIndex);
  if (bytes == 8) copyElement<uint64_t>(to, toIndex, from, fromIndex);
}

// An item's rank among a few.
template <class T>
HIPSORT_DEVICE uint32_t countBefore(T item, const T* others, uint32_t count) {
  uint32_t rank = 0;
#pragma unroll 4
  for (uint32_t i = 0; i < count; ++i) rank += others[i] < item ? 1 : 0;
  return rank;
}

template <class Key>
struct ItemWriter {
  const Key* input;
  size_t inputStride;
  KeyOrder<Key> order;
  Key filler;
  uint32_t k;
  uint32_t payloadBytes;
  Key* keys;
  int32_t* indices;
  const void* payload;
  void* sortedPayload;

  static ItemWriter of(const PartialSort& job) {
    return {static_cast<const Key*>(job.input.data),
            job.input.stride,
            keyOrderOf<Key>(job),
            static_cast<Key>(extremeBits(job.input.dtype, job.order.descending)),
            static_cast<uint32_t>(job.k),
            static_cast<uint32_t>(job.payloadBytes),
            static_cast<Key*>(job.keys),
            job.indices,
            job.payload,
            job.sortedPayload};
  }

  // `rank` must be below k.
  HIPSORT_DEVICE void write(size_t row, uint32_t rank, Item<Key> item) const {
    const size_t to = row * k + rank;
    if (indices != nullptr) indices[to] = static_cast<int32_t>(item.index());
    if (keys == nullptr) return;
    const size_t from = row * inputStride + item.index();
    const auto key = static_cast<Key>(item.key());
    keys[to] = order.losesBits(key) ? input[from] : order.decode(key);
    copyElement(payloadBytes, sortedPayload, to, payload, from);
  }

  // Calls use(write), where write(rank, item) writes the row's result `firstRank + rank`. An
  // argsort gets a function of its own, which saves a tenth of a sort's instructions.
  template <class Use>
  HIPSORT_DEVICE void withRow(size_t row, uint32_t firstRank, const Use& use) const {
    if (keys == nullptr) {
      int32_t* const to = vendor::keptInRegisters(indices + row * k + firstRank);
      use([=](uint32_t rank, Item<Key> item) { to[rank] = static_cast<int32_t>(item.index()); });
    } else {
      use([&](uint32_t rank, Item<Key> item) { write(row, firstRank + rank, item); });
    }
  }

  // The whole block writes consecutive rows as one run, stepping without a division for each item.
  HIPSORT_DEVICE void writeRows(size_t firstRow, uint32_t rows, const Item<Key>* sorted,
                                uint32_t pitch) const {
    const uint32_t rowStep = blockDim.x / k;
    const uint32_t rankStep = blockDim.x % k;
    for (uint32_t row = threadIdx.x / k, rank = threadIdx.x % k; row < rows;) {
      write(firstRow + row, rank, sorted[row * pitch + rank]);
      row += rowStep;
      rank += rankStep;
      if (rank >= k) {
        rank -= k;
        ++row;
      }
    }
  }
};

}  // namespace hipsort::gpu
