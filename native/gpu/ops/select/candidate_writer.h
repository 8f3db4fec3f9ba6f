// Writes a row's top-k, given a list of positions, in index order, that includes all of it.
#pragma once

#include "gpu/block/block_scan.h"
#include "gpu/block/merge_sort.h"
#include "gpu/block/row_mask.h"
#include "gpu/ops/rows/item_io.h"

namespace hipsort::gpu {

// Every thread of the block calls each member.
template <class Key>
struct CandidateWriter {
  const ItemWriter<Key>& writer;
  size_t row;
  AlignedRow<Key> input;
  RowMask mask;

  HIPSORT_DEVICE Key keyAt(uint32_t position) const {
    const Key key = writer.order.encode(input.base[position]);
    return position < input.limit && mask.allows(position) ? key : KeyOrder<Key>::kLast;
  }

  // Fills `keys` to the end of a vector.
  HIPSORT_DEVICE void stageKeys(Key* keys, const uint32_t* list, uint32_t count) const {
#pragma unroll 3
    for (uint32_t slot = threadIdx.x; slot < roundUp(count, Vector<Key>::kElements);
         slot += blockDim.x) {
      const Key key = keyAt(list[lesser(slot, count - 1)]);
      keys[slot] = slot < count ? key : KeyOrder<Key>::kLast;
    }
    __syncthreads();
  }

  // The list has exactly k entries. If `positions` is given, the entries are indices into it.
  HIPSORT_DEVICE void writeAsListed(const uint32_t* list, const uint32_t* positions) const {
#pragma unroll 4
    for (uint32_t rank = threadIdx.x; rank < writer.k; rank += blockDim.x) {
      const uint32_t position = positions != nullptr ? positions[list[rank]] : list[rank];
      writer.keys[row * writer.k + rank] = input.base[position];
      writer.indices[row * writer.k + rank] = static_cast<int32_t>(position - input.begin);
    }
  }

  // Ranks each candidate by counting those that sort before it, four lanes to a candidate. Takes
  // `count` keys of shared memory.
  HIPSORT_DEVICE void writeByCounting(const uint32_t* list, uint32_t count) const {
    constexpr unsigned kLanes = 4;
    constexpr unsigned kElements = Vector<Key>::kElements;
    auto* const keys = reinterpret_cast<Key*>(vendor::launchShared());
    stageKeys(keys, list, count);
    for (uint32_t start = 0; start < count; start += blockDim.x / kLanes) {
      const uint32_t slot = start + threadIdx.x / kLanes;
      const auto own = Item<Key>::of(keys[lesser(slot, count - 1)], slot);
      uint32_t rank = 0;
      for (uint32_t first = threadIdx.x % kLanes * kElements; slot < count && first < count;
           first += kLanes * kElements) {
        const Vector<Key> others{*reinterpret_cast<const uint4*>(keys + first)};
#pragma unroll
        for (unsigned i = 0; i < kElements; ++i)
          rank += Item<Key>::of(others[i], first + i) < own ? 1 : 0;
      }
      rank += shuffleXor(rank, 1);
      rank += shuffleXor(rank, 2);
      if (slot < count && rank < writer.k && threadIdx.x % kLanes == 0) {
        writer.write(row, rank, Item<Key>::of(own.key(), list[slot] - input.begin));
      }
    }
  }

  // Merge-sorts the candidates in shared memory, overwriting the list. It needs `count` items
  // there, rounded up to a multiple of kFewPerThread.
  HIPSORT_DEVICE void writeByMerging(const uint32_t* list, uint32_t count) const {
    auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
    const uint32_t threads = ceilDiv(count, kFewPerThread);
    Item<Key> items[kFewPerThread];
#pragma unroll
    for (unsigned i = 0; i < kFewPerThread; ++i) {
      const uint32_t slot = i * threads + threadIdx.x;
      const uint32_t position = list[lesser(slot, count - 1)];
      items[i] = pick(slot < count, Item<Key>::of(keyAt(position), position - input.begin),
                      Item<Key>::last());
    }
    __syncthreads();
    mergeSort(items, sorted, threadIdx.x, threads);
    for (uint32_t rank = threadIdx.x; rank < writer.k; rank += blockDim.x)
      writer.write(row, rank, sorted[rank]);
  }
};

}  // namespace hipsort::gpu
