// One stable pass of a radix sort over the low half of 64-bit keys, which the device may skip.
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

// Keys are measured from a base below the first one, so that no pass has to find their least.
struct WideRow {
  const uint64_t* data;
  uint32_t width;
  KeyOrder<uint64_t> order;
  uint32_t* passes;  // Every key is within 2^(31 + 8 × passes) of the centre. It starts as zero.

  // Rounded, so that the top digit of a small range is the same in every key.
  HIPSORT_DEVICE uint64_t centre() const { return order.encode(data[0]) >> 24 << 24; }

  HIPSORT_DEVICE uint64_t base(unsigned count) const {
    return count == kPasses ? 0 : centre() - (uint64_t{1} << (31 + kDigitBits * count));
  }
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

  HIPSORT_DEVICE TileShare(Launch launch, uint32_t width)
      : first(static_cast<uint32_t>(launch.block()) * kPassTile +
              threadIdx.x / kSubgroupLanes * kSubgroupLanes * kPassPer +
              threadIdx.x % kSubgroupLanes),
        turns(ceilDiv(width - lesser(first, width), kSubgroupLanes)) {}

  HIPSORT_DEVICE uint32_t column(unsigned turn) const { return first + turn * kSubgroupLanes; }

  template <class T>
  HIPSORT_DEVICE void read(T (&words)[kPassPer], const T* row) const {
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i)
      words[i] = i < turns ? (row + first)[i * kSubgroupLanes] : 0;
  }
};

// The passes that run are the last ones, so that the result is always in the same planes.
struct DigitPass {
  WideRow row;
  unsigned number;
  uint32_t tiles;
  Planes from;
  Planes to;
  uint32_t* counts;  // [digit][tile], and then the number in earlier tiles.
  uint32_t* totals;  // [digit]

  void enqueue(Queue& queue) const;

  HIPSORT_DEVICE bool runs() const { return number + *row.passes >= kPasses; }
  HIPSORT_DEVICE bool isFirst() const { return number + *row.passes == kPasses; }
  HIPSORT_DEVICE uint32_t digitOf(uint32_t low) const {
    return (low >> kDigitBits * number) % kDigits;
  }

  // The thread's low or high words. The first pass makes them from the keys.
  HIPSORT_DEVICE void read(const TileShare& share, uint32_t (&words)[kPassPer],
                           uint32_t* Planes::* plane) const {
    if (!isFirst()) return share.read(words, from.*plane);
    uint64_t bits[kPassPer];
    share.read(bits, row.data);
    const uint64_t base = row.base(kPasses - number);
#pragma unroll
    for (unsigned i = 0; i < kPassPer; ++i) {
      const uint64_t key = (row.order.encode(bits[i]) - base) << kDigitBits * number;
      words[i] = static_cast<uint32_t>(plane == &Planes::high ? key >> 32 : key);
    }
  }
};

}  // namespace hipsort::gpu
