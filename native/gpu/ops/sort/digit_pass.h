// One stable pass of a radix sort over one 32-bit word of each key, which the device may skip.
#pragma once

#include "common/key_order.h"
#include "gpu/block/block_scan.h"
#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

inline constexpr unsigned kDigitBits = 8;
inline constexpr unsigned kDigits = 1 << kDigitBits;
inline constexpr unsigned kPasses = 32 / kDigitBits;
inline constexpr unsigned kPassThreads = kDigits;  // Each keeps the counts of one digit.
// With shorter tiles, the runs of a digit are too short to be written quickly.
inline constexpr unsigned kPassPer = 24;
inline constexpr unsigned kPassTile = kPassThreads * kPassPer;

// The passes sort the lowest digits of (key - base) >> shift.
struct KeyDigits {
  uint64_t base;
  uint32_t shift;
  uint32_t passes;
};

// An array for each word of an item.
struct Planes {
  uint32_t* low;
  uint32_t* high;
  uint32_t* indices;
};

// A thread's share of its tile. A subgroup holds a run, so that ranking by subgroup, turn and lane
// is stable.
struct TileShare {
  uint32_t first;
  uint32_t turns;  // Those past the row's end don't count.
  uint32_t last;   // The row's last column.

  HIPSORT_DEVICE TileShare(Launch launch, uint32_t width)
      : first(static_cast<uint32_t>(launch.block()) * kPassTile +
              threadIdx.x / kSubgroupLanes * kSubgroupLanes * kPassPer +
              threadIdx.x % kSubgroupLanes),
        turns(ceilDiv(width - lesser(first, width), kSubgroupLanes)),
        last(width - 1) {}

  HIPSORT_DEVICE uint32_t column(unsigned turn) const { return first + turn * kSubgroupLanes; }

  // Turns past the row's end repeat its last element: conditional loads would wait for each other.
  template <class T>
  HIPSORT_DEVICE void read(T (&words)[kPassPer], const T* row) const {
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i) words[i] = row[lesser(column(i), last)];
  }
};

// 64-bit keys whose high words are left to the vendor's sort. Keys are measured from a base below
// the first one, so that no pass has to find their least.
struct WideRow {
  using Key = uint64_t;
  static constexpr bool kHasHighWords = true;

  const uint64_t* data;
  uint32_t width;
  KeyOrder<uint64_t> order;
  uint32_t* passes;  // Every key is within 2^(31 + 8 × passes) of the centre. It starts as zero.

  // Rounded, so that the top digit of a small range is the same in every key.
  HIPSORT_DEVICE uint64_t centre() const { return order.encode(data[0]) >> 24 << 24; }

  HIPSORT_DEVICE uint64_t base(unsigned count) const {
    return count == kPasses ? 0 : centre() - (uint64_t{1} << (31 + kDigitBits * count));
  }

  HIPSORT_PORTABLE const uint32_t* passCount() const { return passes; }
  HIPSORT_DEVICE KeyDigits digitsFor(unsigned count) const { return {base(count), 0, count}; }
};

// Keys whose digits all fit the low word.
template <class RowKey>
struct NarrowRow {
  using Key = RowKey;
  static constexpr bool kHasHighWords = false;

  const Key* data;
  uint32_t width;
  KeyOrder<Key> order;
  const KeyDigits* digits;

  HIPSORT_PORTABLE const uint32_t* passCount() const { return &digits->passes; }
  HIPSORT_DEVICE KeyDigits digitsFor(unsigned /*count*/) const { return *digits; }
};

// The passes that run are the last ones, so that the result is always in the same planes.
struct DigitPass {
  unsigned number;
  uint32_t tiles;
  Planes from;
  Planes to;
  uint32_t* counts;  // [digit][tile], and then the number in earlier tiles.
  uint32_t* totals;  // [digit]

  HIPSORT_DEVICE bool runs(uint32_t passes) const { return number + passes >= kPasses; }
  HIPSORT_DEVICE bool isFirst(uint32_t passes) const { return number + passes == kPasses; }
  HIPSORT_DEVICE uint32_t digitOf(uint32_t low) const {
    return (low >> kDigitBits * number) % kDigits;
  }

  // The thread's low or high words. The first pass makes them from the keys.
  template <class Row>
  HIPSORT_DEVICE void read(const Row& row, const TileShare& share, uint32_t (&words)[kPassPer],
                           uint32_t* Planes::* plane) const {
    using Key = typename Row::Key;
    if (!isFirst(*row.passCount())) return share.read(words, from.*plane);
    Key bits[kPassPer];
    share.read(bits, row.data);
    const KeyDigits digits = row.digitsFor(kPasses - number);
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i) {
      const Key offset = row.order.encode(bits[i]) - static_cast<Key>(digits.base);
      const uint64_t key = uint64_t{offset} >> digits.shift << kDigitBits * number;
      words[i] = static_cast<uint32_t>(plane == &Planes::high ? key >> 32 : key);
    }
  }
};

// For WideRow, and NarrowRow of 32 or 64 bits.
template <class Row>
void enqueueDigitPass(Queue& queue, const Row& row, const DigitPass& pass);

}  // namespace hipsort::gpu
