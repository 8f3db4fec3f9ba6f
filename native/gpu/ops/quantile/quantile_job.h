// What the kernels that select quantiles share. Short, medium and long segments each have their own
// kernels. Rows are treated as segments of one length.
#pragma once

#include "gpu/ops/quantile/key_tile.h"
#include "gpu/ops/ragged/partition.h"
#include "gpu/vendor/instructions.h"
#include "ops/quantile.h"

namespace hipsort::gpu {

// How many of a segment's elements aren't masked, and how many of those aren't NaN.
struct Counted {
  uint32_t length;
  uint32_t numbers;
};

// The two keys that a quantile lies between, in sorted order.
template <class W>
struct KeyPair {
  W lower;
  W upper;
};

template <class Key>
struct QuantileJob {
  const PartitionCounts* counts;  // Null for rows.
  SelectQuantiles op;
  NumberOrder<Key> order = NumberOrder<Key>::of(op.input.dtype);
  NumberFormat<Key> format = NumberFormat<Key>::of(op.input.dtype);
  // The host works this out, since float64 is slow on most GPUs. Only an empty input can have
  // `many` fractions, which are on the device.
  QuantilePlace firstOfWholeRow =
      op.wanted.many == nullptr ? op.wanted.placeOf(0, op.input.longest) : QuantilePlace{};

  HIPSORT_DEVICE bool hasBadOffsets() const { return counts != nullptr && counts->bad != 0; }
  HIPSORT_DEVICE const Key* data() const { return static_cast<const Key*>(op.input.data); }

  HIPSORT_DEVICE KeyRow<Key> rowOf(size_t segment) const {
    const auto width = static_cast<uint32_t>(op.input.longest);
    KeyRow<Key> row{data(), op.valid.words, segment * width, width, order};
    if (__builtin_expect(op.input.offsets != nullptr, 0)) {
      row.first = static_cast<uint32_t>(op.input.offsets[segment]);
      row.size = static_cast<uint32_t>(op.input.offsets[segment + 1] - row.first);
    }
    return row;
  }

  HIPSORT_DEVICE QuantilePlace placeOf(uint32_t which, uint32_t numbers) const {
    if (__builtin_expect(which == 0 && numbers == op.input.longest, 1)) return firstOfWholeRow;
    return op.wanted.placeOf(which, numbers);
  }

  HIPSORT_DEVICE void store(size_t segment, uint32_t which, Counted counted, QuantilePlace place,
                            KeyPair<Word<Key>> pair) const {
    op.wanted.store(segment, which, counted.length, counted.numbers, place,
                    [&](uint32_t /*place*/, bool isUpper) {
                      return format.toDouble(order.decode(isUpper ? pair.upper : pair.lower));
                    });
  }
};

// The chunks that a kernel's blocks share: those that a partition listed, or those of all rows.
struct ChunkQueue {
  PieceList list;  // Null for rows.
  size_t rows;
  uint32_t chunksPerRow = 1;

  size_t capacity() const { return list.size != nullptr ? list.capacity : rows * chunksPerRow; }
  HIPSORT_DEVICE size_t size() const {
    return list.size != nullptr ? *list.size : rows * chunksPerRow;
  }
  HIPSORT_DEVICE SegmentPiece operator[](size_t place) const {
    if (list.size != nullptr) return list.pieces[place];
    if (chunksPerRow == 1) return {place, 0, 0, 0};
    // Chunks are long, so they are few.
    const auto number = static_cast<uint32_t>(place);
    return {number / chunksPerRow, number % chunksPerRow, 0, 0};
  }
};

}  // namespace hipsort::gpu
