// A few keys in each thread's registers, and the radix select among them.
#pragma once

#include "gpu/block/key_filter.h"
#include "gpu/block/radix_select.h"

namespace hipsort::gpu {

// Where sample `number` lies among `count` things: at a scattered place in its own stretch of them,
// so that neither a trend nor a period misleads. `stretch` is a fraction of them all, in 2^-32.
HIPSORT_DEVICE uint32_t scatteredIn(uint32_t count, uint32_t number, uint32_t stretch) {
  const auto scaled = [](uint32_t value, uint32_t fraction) {
    return static_cast<uint32_t>(uint64_t{value} * fraction >> 32);
  };
  return scaled(count, number * stretch + scaled(stretch, number * number * 0x9E3779B9U));
}

// Every thread of the block calls each member.
template <class Key>
struct HeldKeys {
  using W = Word<Key>;

  unsigned count;  // Even, and the same in every thread.
  W keys[kThreadTileKeys];

  template <class Visit>
  HIPSORT_DEVICE void forEachIndex(const Visit& visit) const {
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; i += 2) {
      if (i > 0 && i >= count) break;
      visit(i);
      visit(i + 1);
    }
  }

  // A bit for each key that is at most `most`. The first key's is the highest of `count` bits.
  HIPSORT_DEVICE uint32_t maskUpTo(W most) const {
    uint32_t above = ~0U;
    forEachIndex([&](unsigned i) { above = pushAbove(above, keys[i], most); });
    return ~above;
  }

  HIPSORT_DEVICE uint32_t maskBelow(W key) const { return key == 0 ? 0 : maskUpTo(key - 1); }

  HIPSORT_DEVICE Range<W> range(BlockScan& blockScan) const {
    Range<W> own{keys[0], keys[0]};
    forEachIndex(
        [&](unsigned i) { own = {lesser(own.least, keys[i]), greater(own.most, keys[i])}; });
    return blockScan.unite(own);
  }

  HIPSORT_DEVICE Cutoff<Key> findCutoff(RadixSelect<Key>& radixSelect, Range<W> range, uint32_t k,
                                        uint32_t most) const {
    return radixSelect.narrow(
        range, k, most, [&](const auto& add) { forEachIndex([&](unsigned i) { add(keys[i]); }); });
  }
};

}  // namespace hipsort::gpu
