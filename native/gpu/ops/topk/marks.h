// The first half of sample select: guesses from a sample of a row how far its k best reach, and
// keeps a bit for each key that is within that reach.
#pragma once

#include "gpu/block/held_keys.h"

namespace hipsort::gpu {

// Passes every lesser key, and equal ones before a position: a prefix of the stable order. So if at
// least k keys pass, the k best are among them, however bad the guess was.
template <class Key>
struct Threshold {
  Word<Key> key;
  uint32_t tiesEnd;
};

// Every thread of the block calls each member.
template <class Key>
class Marker {
  static constexpr unsigned kElements = Vector<Key>::kElements;
  static constexpr unsigned kVectorsAByte = 8 / kElements;

 public:
  HIPSORT_DEVICE Marker(AlignedRow<Key> row, KeyOrder<Key> order, uint8_t* marks)
      : row_(row), order_(order), marks_(marks) {}

  // They are listed a vector at a time.
  HIPSORT_DEVICE uint32_t bytes() const { return roundUp(ceilDiv(row_.end, 8U), kVectorBytes); }

  // The key of this rank in a sample of `perThread` keys a thread. The sample has a vector from a
  // scattered place in each of many equal stretches, which neither a trend nor a period misleads.
  HIPSORT_DEVICE Threshold<Key> guess(RadixSelect<Key>& radixSelect, unsigned perThread,
                                      uint32_t rank) const {
    const uint32_t vectors = perThread / kElements;
    const uint32_t stretch = ~0U / (vectors * blockDim.x);  // Of 2^32, which is the whole row.
    const uint32_t inner = row_.lastVector() - 1;
    Vector<Key> loaded[kMostHeldKeys / kElements];
    uint32_t number = 0;
#pragma unroll
    for (unsigned i = 0; i < kMostHeldKeys / kElements; ++i) {
      if (i > 0 && i >= vectors) break;
      const uint32_t own = threadIdx.x * vectors + i;
      number = 1 + scaled(inner, own * stretch + scaled(stretch, own * own * 0x9E3779B9U));
      loaded[i] = row_.load(number);
    }
    HeldKeys<Key> sample;
    sample.count = perThread;
    sample.forEachIndex(
        [&](unsigned i) { sample.keys[i] = order_.encode(loaded[i / kElements][i % kElements]); });
    BlockScan& blockScan = radixSelect.blockScan();
    const Cut<Key> cut =
        sample.findCut(radixSelect, sample.range(blockScan), rank, looseSampleRank(rank));
    if (cut.ties == kAllTies) return {cut.key, ~0U};

    const uint32_t tied = __popc(sample.maskOf([&](Word<Key> key) { return key == cut.key; }));
    const bool enough = blockScan.scan(tied).before + tied >= cut.ties;
    const uint32_t end = enough ? (number + 1) * kElements : ~0U;
    return {cut.key, blockScan.unite(Range<uint32_t>{end, end}).least};
  }

  // Writes these bytes of the marks.
  HIPSORT_DEVICE void mark(Threshold<Key> threshold, uint32_t first, uint32_t end) const {
    constexpr unsigned kBytes = kMarkLoads / kVectorsAByte;
    const uint32_t last = row_.lastVector();
    for (uint32_t start = first + threadIdx.x; start < end; start += kBytes * blockDim.x) {
      Vector<Key> loaded[kBytes][kVectorsAByte];
#pragma unroll
      for (unsigned i = 0; i < kBytes; ++i) {
        const uint32_t byte = lesser(start + i * blockDim.x, end - 1);
#pragma unroll
        for (unsigned j = 0; j < kVectorsAByte; ++j)
          loaded[i][j] = row_.load(lesser(byte * kVectorsAByte + j, last));
      }
#pragma unroll
      for (unsigned i = 0; i < kBytes; ++i) {
        const uint32_t byte = start + i * blockDim.x;
        if (byte >= end) break;
        marks_[byte] = static_cast<uint8_t>(marksOf(loaded[i], threshold, 8 * byte));
      }
    }
  }

  // Lists the marked positions in order, if they fit, and counts them.
  HIPSORT_DEVICE uint32_t list(BlockScan& blockScan, uint32_t* positions, uint32_t capacity) const {
    const uint32_t vectors = bytes() / kVectorBytes;
    const auto load = [&](uint32_t number) {
      return Vector<uint32_t>{number < vectors ? reinterpret_cast<const uint4*>(marks_)[number]
                                               : make_uint4(0, 0, 0, 0)};
    };
    uint32_t listed = 0;
    Vector<uint32_t> next = load(threadIdx.x);
    for (uint32_t start = 0; start < vectors; start += blockDim.x) {
      const Vector<uint32_t> own = next;
      next = load(start + blockDim.x + threadIdx.x);
      const uint32_t count = __popc(own[0]) + __popc(own[1]) + __popc(own[2]) + __popc(own[3]);
      const Prefix<uint32_t> prefix = blockScan.scan(count);
      uint32_t* end = positions + listed + prefix.before;
      listed += prefix.total;
      if (listed > capacity) continue;
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        end += __popc(own[i]);
        appendSetBits(end, (start + threadIdx.x) * 8 * kVectorBytes + 32 * i, own[i]);
      }
    }
    __syncthreads();
    return listed;
  }

 private:
  static HIPSORT_DEVICE uint32_t scaled(uint32_t value, uint32_t fraction) {
    return static_cast<uint32_t>(uint64_t{value} * fraction >> 32);
  }

  // Of the eight keys from position `first`.
  HIPSORT_DEVICE uint32_t marksOf(const Vector<Key> (&vectors)[kVectorsAByte],
                                  Threshold<Key> threshold, uint32_t first) const {
    const bool withTies = first < threshold.tiesEnd;
    if (first >= row_.end || (!withTies && threshold.key == 0)) return 0;
    const Word<Key> most = threshold.key - (withTies ? 0 : 1);
    uint32_t bits = 0;
#pragma unroll
    for (unsigned i = 0; i < 8; ++i)
      bits |= order_.encode(vectors[i / kElements][i % kElements]) <= most ? 1U << i : 0;
    if (first == 0) bits &= ~0U << row_.begin;
    return bits & ~(~0U << lesser(row_.end - first, 8U));
  }

  AlignedRow<Key> row_;
  KeyOrder<Key> order_;
  uint8_t* marks_;
};

}  // namespace hipsort::gpu
