// A few keys in each thread's registers, and the radix select among them.
#pragma once

#include "gpu/block/radix_select.h"

namespace hipsort::gpu {

// Every thread of the block calls each member.
template <class Key>
struct HeldKeys {
  unsigned count;  // Even, and the same in every thread.
  Word<Key> keys[kMostHeldKeys];

  template <class Visit>
  HIPSORT_DEVICE void forEachIndex(const Visit& visit) const {
#pragma unroll
    for (unsigned i = 0; i < kMostHeldKeys; i += 2) {
      if (i > 0 && i >= count) break;
      visit(i);
      visit(i + 1);
    }
  }

  template <class Test>
  HIPSORT_DEVICE uint32_t maskOf(const Test& test) const {
    uint32_t mask = 0;
    forEachIndex([&](unsigned i) { mask |= test(keys[i]) ? 1U << i : 0; });
    return mask;
  }

  HIPSORT_DEVICE Range<Word<Key>> range(BlockScan& blockScan) const {
    Range<Word<Key>> own{keys[0], keys[0]};
    forEachIndex([&](unsigned i) {
      own = {lesser(own.least, keys[i]), greater(own.most, keys[i])};
    });
    return blockScan.unite(own);
  }

  HIPSORT_DEVICE Cut<Key> findCut(RadixSelect<Key>& radixSelect, Range<Word<Key>> range, uint32_t k,
                                  uint32_t most) const {
    return radixSelect.narrow(range, k, most, [&](const auto& count) {
      forEachIndex([&](unsigned i) { count(keys[i]); });
    });
  }
};

}  // namespace hipsort::gpu
