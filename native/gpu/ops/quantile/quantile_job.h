// What the kernels that select quantiles share. Short, medium and long segments each have their own
// kernels. Rows are treated as segments of one length.
#pragma once

#include "gpu/block/radix_select.h"
#include "gpu/block/striped_tiles.h"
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
template <class Key>
struct KeyPair {
  Word<Key> lower;
  Word<Key> upper;
};

template <class Key>
struct QuantileJob {
  SelectQuantiles op;
  QuantileKeys<Key> keys;
  const PartitionCounts* counts;  // Null for rows.

  HIPSORT_DEVICE bool hasBadOffsets() const { return counts != nullptr && counts->bad != 0; }
  HIPSORT_DEVICE const Key* data() const { return static_cast<const Key*>(op.input.data); }

  HIPSORT_DEVICE uint32_t sizeOf(size_t segment) const {
    return static_cast<uint32_t>(op.input.boundary(segment + 1) - op.input.boundary(segment));
  }

  HIPSORT_DEVICE MaskedKeys<Key> keysOf(size_t segment) const {
    const size_t first = op.input.boundary(segment);
    const auto row = AlignedRow<Key>::of(data() + first, sizeOf(segment), sizeOf(segment));
    return {row, keys.order, {op.valid.words, first, row}};
  }

  HIPSORT_DEVICE void store(size_t segment, size_t which, Counted counted,
                            KeyPair<Key> pair) const {
    op.wanted.store(segment, which, counted.length, counted.numbers,
                    [&](uint32_t /*place*/, bool isUpper) {
                      const auto key = static_cast<Key>(isUpper ? pair.upper : pair.lower);
                      return keys.format.toDouble(keys.order.decode(key));
                    });
  }
};

// The pieces that a kernel's blocks share: those that a partition listed, or those of all rows.
struct PieceQueue {
  PieceList list;  // Null for rows.
  size_t rows;
  uint32_t piecesPerRow = 1;

  size_t capacity() const { return list.size != nullptr ? list.capacity : rows * piecesPerRow; }
  HIPSORT_DEVICE size_t size() const {
    return list.size != nullptr ? *list.size : rows * piecesPerRow;
  }
  HIPSORT_DEVICE SegmentPiece operator[](size_t place) const {
    if (list.size != nullptr) return list.pieces[place];
    if (piecesPerRow == 1) return {place, 0, 0, 0};
    // Pieces are long, so they are few.
    const auto number = static_cast<uint32_t>(place);
    return {number / piecesPerRow, number % piecesPerRow, 0, 0};
  }
};

// Finds the keys at places `lower` and `upper` of the sorted order. The places must be equal or
// adjacent, and `range` must hold all the keys. The whole block calls it.
template <class Key>
HIPSORT_DEVICE KeyPair<Key> selectPair(RadixSelect<Key>& radixSelect, StripedTiles<Key>& tiles,
                                       Range<Word<Key>> range, uint32_t lower, uint32_t upper) {
  using W = Word<Key>;
  const Cutoff<Key> cutoff = radixSelect.narrowTiles(tiles, range, lower + 1, lower + 1);
  // The cutoff splits ties only if the key at `lower` repeats at the next place, or all keys are
  // equal. Either way, both places have that key.
  if (cutoff.ties != kAllTies) return {cutoff.key, cutoff.key};

  // Exactly `lower + 1` keys pass the cutoff. Subtracting `cutoff.key + 1` wraps those round to the
  // top of the unsigned range. So the maximum is the greatest key that passes, and the minimum is
  // the least key that doesn't.
  Range<W> distances{~W{0}, 0};
  tiles.sweep([&](const ThreadTile<Key>& tile) {
#pragma unroll
    for (const W key : tile.keys) {
      const W distance = key - cutoff.key - 1;
      distances = {lesser(distances.least, distance), greater(distances.most, distance)};
    }
  });
  distances = radixSelect.blockScan().unite(distances);
  return {distances.most + cutoff.key + 1,
          (upper > lower ? distances.least : distances.most) + cutoff.key + 1};
}

}  // namespace hipsort::gpu
