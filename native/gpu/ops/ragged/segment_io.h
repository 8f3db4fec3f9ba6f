// How a kernel reads the items of a RaggedSort's segments, and writes its results.
#pragma once

#include "gpu/block/row_mask.h"
#include "gpu/ops/rows/item_io.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// An item's index is its position in the whole array.
struct Segment {
  uint32_t number;
  uint32_t first;
  uint32_t count;

  // The operation has offsets, which SegmentPartition must have checked.
  static HIPSORT_DEVICE Segment of(const RaggedSort& op, size_t number) {
    const auto first = static_cast<uint32_t>(op.input.offsets[number]);
    return {static_cast<uint32_t>(number), first, op.input.offsets[number + 1] - first};
  }
};

template <class Key>
struct SegmentIo {
  RaggedSort op;
  KeyOrder<Key> order;

  static SegmentIo of(const RaggedSort& op) {
    return {op, KeyOrder<Key>::of(op.input.dtype, op.order, op.zeros)};
  }

  HIPSORT_DEVICE const Key* data() const { return static_cast<const Key*>(op.input.data); }

  // For the part of a segment that starts at element `start` of it.
  HIPSORT_DEVICE RowMask maskOf(const Segment& segment, uint32_t start,
                                AlignedRow<Key> part) const {
    return {op.filter.mask.words, segment.first + start, part};
  }

  // Reads the elements first, first + step and so on. Those from `end` on, and masked ones, give
  // padding.
  template <unsigned kPer>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kPer], const Segment& segment, uint32_t first,
                           uint32_t step, uint32_t end) const {
    const Key* const from = vendor::keptInRegisters(data() + segment.first);
    Key bits[kPer];
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) bits[i] = from[lesser(first + i * step, end - 1)];
    // Without this branch, nvcc moves each load under its own test, where they wait for each other.
    if (order.flip != 0) {
#pragma unroll
      for (Key& key : bits) key = order.encode(key);
    }
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t index = segment.first + first + i * step;
      items[i] = pick(first + i * step < end, Item<Key>::of(bits[i], index), Item<Key>::last());
    }
    if (op.filter.mask.words == nullptr) return;
#pragma unroll
    for (Item<Key>& item : items) {
      item =
          pick(!isPadding(item) && op.filter.mask.allows(0, item.index()), item, Item<Key>::last());
    }
  }

  // Writes output element `to`. Padding gives the filler.
  HIPSORT_DEVICE void write(size_t to, Item<Key> item) const {
    if (op.indices != nullptr) op.indices[to] = static_cast<int32_t>(item.index());
    if (op.keys == nullptr) return;
    Key& out = static_cast<Key*>(op.keys)[to];
    const size_t from = item.index();
    const auto key = static_cast<Key>(item.key());
    if (isPadding(item)) {
      out = static_cast<Key>(op.filler);
      return;
    }
    out = order.losesBits(key) ? data()[from] : order.decode(key);
    copyElement(op.payloadBytes, op.sortedPayload, to, op.payload, from);
  }

  // With a k, `rank` must be below it.
  HIPSORT_DEVICE void write(const Segment& segment, size_t rank, Item<Key> item) const {
    write((op.k > 0 ? segment.number * op.k : segment.first) + rank, item);
  }

  // Calls use(write), where write(rank, item) writes the segment's result `firstRank + rank`. An
  // argsort gets a function of its own, as in ItemWriter.
  template <class Use>
  HIPSORT_DEVICE void withSegment(const Segment& segment, uint32_t firstRank,
                                  const Use& use) const {
    if (op.keys == nullptr && op.k == 0) {
      int32_t* const to = vendor::keptInRegisters(op.indices + segment.first + firstRank);
      use([=](uint32_t rank, Item<Key> item) { to[rank] = static_cast<int32_t>(item.index()); });
    } else {
      use([&](uint32_t rank, Item<Key> item) { write(segment, firstRank + rank, item); });
    }
  }

  // The whole block writes the top-k of `count` consecutive segments as one run, but for those
  // above `longest`. itemOf(segment, rank) gives each result.
  template <class ItemOf>
  HIPSORT_DEVICE void writeTopK(size_t first, uint32_t count, uint32_t longest,
                                const ItemOf& itemOf) const {
    const auto k = static_cast<uint32_t>(op.k);
    const uint32_t segmentStep = blockDim.x / k;
    const uint32_t rankStep = blockDim.x % k;
    for (uint32_t number = threadIdx.x / k, rank = threadIdx.x % k; number < count;) {
      const Segment segment = Segment::of(op, first + number);
      if (segment.count <= longest) write(segment, rank, itemOf(segment, rank));
      rank += rankStep;
      number += segmentStep + (rank >= k ? 1 : 0);
      rank -= rank >= k ? k : 0;
    }
  }
};

}  // namespace hipsort::gpu
