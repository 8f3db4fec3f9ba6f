// The filter of sample select: guesses from a sample of a row a threshold that its k best keys
// pass, and keeps one bit for each key that says whether it does.
#pragma once

#include "gpu/block/held_keys.h"
#include "gpu/planner/sample_select.h"

namespace hipsort::gpu {

// The keys that pass are always a prefix of the stable order. So if there are at least k, the k
// best are among them, however bad the guess was. Every thread of the block calls each member.
template <class Key>
class CandidateBitmap {
  static constexpr unsigned kElements = Vector<Key>::kElements;
  static constexpr unsigned kVectorsPerByte = 8 / kElements;
  static constexpr unsigned kBytesPerRound = 4 / kVectorsPerByte;  // Per thread.
  static constexpr unsigned kBitsPerVector = 8 * kVectorBytes;

  using Round = Vector<Key>[kBytesPerRound][kVectorsPerByte];
  using Sample = Vector<Key>[kThreadTileKeys / kElements];

  // A key passes if it is less than `key`, or equal to it and at a position before `tiesEnd`.
  struct Threshold {
    Key key;
    uint32_t tiesEnd;
  };

 public:
  HIPSORT_DEVICE CandidateBitmap(AlignedRow<Key> row, KeyOrder<Key> order, RowMask mask,
                                 uint8_t* bits)
      : row_(row), order_(order), mask_(mask), bits_(bits) {}

  HIPSORT_DEVICE uint32_t bytes() const { return ceilDiv(row_.end, 8U); }

  // Writes the bytes from `first` to `end`. The threshold has this rank in a sample of `perThread`
  // keys a thread.
  HIPSORT_DEVICE void write(RadixSelect<Key>& radixSelect, unsigned perThread, uint32_t rank,
                            uint32_t first, uint32_t end) const {
    Sample sample{};
    loadSample(sample, perThread / kElements);
    // The first loads are in flight while the block guesses.
    Round round{};
    uint32_t start = first + threadIdx.x;
    loadRound(round, start, end);
    const Threshold threshold = guess(radixSelect, sample, perThread, rank);

    const auto withTies = KeyFilter<Key>::upTo(order_, threshold.key);
    const auto withoutTies =
        threshold.tiesEnd < row_.end ? KeyFilter<Key>::below(order_, threshold.key) : withTies;
    const uint32_t tiedBytes = ceilDiv(lesser(threshold.tiesEnd, row_.end), 8U);
    const uint32_t allPassingBytes = threshold.key == KeyOrder<Key>::kLast ? tiedBytes : 0;
    while (start < end) {
#pragma unroll
      for (unsigned i = 0; i < kBytesPerRound; ++i) {
        const uint32_t byte = start + i * blockDim.x;
        if (byte >= end) break;
        const bool tied = byte < tiedBytes;
        const KeyFilter<Key> filter{tied ? withTies.start : withoutTies.start,
                                    tied ? withTies.span : withoutTies.span,
                                    tied ? withTies.any : withoutTies.any};
        uint32_t passing = filter.maskOf(order_, round[i]);
        // Masked elements have the last key, which passes only where everything does.
        if (mask_.any() && byte >= allPassingBytes) passing &= mask_.bitsFrom(8 * byte);
        bits_[byte] = static_cast<uint8_t>(passing);
      }
      start += kBytesPerRound * blockDim.x;
      loadRound(round, start, end);
    }
  }

  // Lists the positions that passed in order, if they fit, and returns how many there are.
  HIPSORT_DEVICE uint32_t list(BlockScan& blockScan, uint32_t* positions, uint32_t capacity) const {
    const uint32_t vectors = ceilDiv(row_.end, kBitsPerVector);
    const auto load = [&](uint32_t number) {
      return Vector<uint32_t>{reinterpret_cast<const uint4*>(bits_)[lesser(number, vectors - 1)]};
    };
    uint32_t listed = 0;
    Vector<uint32_t> next = load(threadIdx.x);
    for (uint32_t start = 0; start < vectors; start += blockDim.x) {
      uint32_t words[] = {next[0], next[1], next[2], next[3]};
      next = load(start + blockDim.x + threadIdx.x);
      const uint32_t first = (start + threadIdx.x) * kBitsPerVector;
      if (first == 0) words[0] &= ~0U << row_.begin;
      if (first + kBitsPerVector > row_.end) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
          const uint32_t inside = row_.end - lesser(first + 32 * i, row_.end);
          if (inside < 32) words[i] &= (1U << inside) - 1;
        }
      }
      const Prefix<uint32_t> prefix = blockScan.scan<uint32_t>(__popc(words[0]) + __popc(words[1]) +
                                                               __popc(words[2]) + __popc(words[3]));
      uint32_t slot = listed + prefix.before;
      listed += prefix.total;
      if (listed > capacity) continue;
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        slot += __popc(words[i]);
        appendSetBits(positions + slot, first + 32 * i, words[i]);
      }
    }
    __syncthreads();
    return listed;
  }

 private:
  // The number of one of a thread's `vectors` samples. All lie wholly inside the row.
  HIPSORT_DEVICE uint32_t sampledVector(unsigned i, unsigned vectors) const {
    return 1 + scatteredIn(row_.lastVector() - 1, threadIdx.x * vectors + i,
                           ~0U / (vectors * blockDim.x));
  }

  HIPSORT_DEVICE void loadSample(Sample& sample, unsigned vectors) const {
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys / kElements; ++i) {
      if (i > 0 && i >= vectors) break;
      sample[i] = row_.load(sampledVector(i, vectors));
    }
  }

  HIPSORT_DEVICE void loadRound(Round& round, uint32_t start, uint32_t end) const {
#pragma unroll
    for (unsigned i = 0; i < kBytesPerRound; ++i) {
      const uint32_t byte = start + i * blockDim.x;
      if (byte >= end) break;
#pragma unroll
      for (unsigned j = 0; j < kVectorsPerByte; ++j) {
        const uint32_t number = byte * kVectorsPerByte + j;
        round[i][j] = row_.load(j == 0 ? number : lesser(number, row_.lastVector()));
      }
    }
  }

  HIPSORT_DEVICE Threshold guess(RadixSelect<Key>& radixSelect, const Sample& sample,
                                 unsigned perThread, uint32_t rank) const {
    HeldKeys<Key> held;
    held.count = perThread;
    held.forEachIndex(
        [&](unsigned i) { held.keys[i] = order_.encode(sample[i / kElements][i % kElements]); });
    if (mask_.any()) {
      uint32_t allowed = 0;
#pragma unroll 2
      for (unsigned i = 0; i < perThread / kElements; ++i) {
        const uint32_t first = sampledVector(i, perThread / kElements) * kElements;
        allowed |= (mask_.bitsFrom(first) & lowBits(kElements)) << i * kElements;
      }
      held.forEachIndex([&](unsigned i) {
        if ((allowed >> i & 1) == 0) held.keys[i] = KeyOrder<Key>::kLast;
      });
    }
    BlockScan& blockScan = radixSelect.blockScan();
    const Cutoff<Key> cutoff =
        held.findCutoff(radixSelect, held.range(blockScan), rank, looseSampleRank(rank));
    if (cutoff.ties == kAllTies) return {static_cast<Key>(cutoff.key), ~0U};

    const uint32_t tied = __popc(held.maskUpTo(cutoff.key) ^ held.maskBelow(cutoff.key));
    const unsigned vectors = perThread / kElements;
    const uint32_t sampledEnd = (sampledVector(vectors - 1, vectors) + 1) * kElements;
    const uint32_t end = blockScan.scan(tied).before + tied >= cutoff.ties ? sampledEnd : ~0U;
    return {static_cast<Key>(cutoff.key), blockScan.unite(Range<uint32_t>{end, end}).least};
  }

  AlignedRow<Key> row_;
  KeyOrder<Key> order_;
  RowMask mask_;
  uint8_t* bits_;
};

}  // namespace hipsort::gpu
