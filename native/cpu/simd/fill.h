// Reads keys with a filler in place of those that a mask leaves out.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"
#include "ops/mask.h"

namespace hipsort::cpu::HIPSORT_ISA {

inline constexpr size_t kMaskedBlock = 2 * kMaskBits;

// Calls visit(position, vector) for the vectors of `count` keys, a multiple of kMaskedBlock.
template <class V, class Key, class Visit>
HIPSORT_INLINE void readMasked(const Key* keys, size_t count, KeyMask<Key> mask,
                               const Visit& visit) {
  constexpr size_t kLineKeys = kWidestVectorBytes / sizeof(Key);
  const V filler = splat<V>(static_cast<ElementOf<V>>(mask.filler));
  const uint32_t* words = mask.words + mask.firstBit / kMaskBits;
  const size_t shift = mask.firstBit % kMaskBits;
  for (size_t first = 0; first < count; first += kMaskedBlock, words += 2) {
    uint64_t bits = load<uint64_t>(words);
    if (shift != 0) bits = bits >> shift | uint64_t{words[2]} << (kMaskedBlock - shift);
    unroll<kMaskedBlock / kLanesOf<V>>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      const size_t at = first + i * kLanesOf<V>;
      if (i * kLanesOf<V> % kLineKeys == 0)
        __builtin_prefetch(keys + at + kFetchAheadBytes / sizeof(Key));
      visit(at, selectLanes(bits >> i * kLanesOf<V>, load<V>(keys + at), filler));
    });
  }
}

template <class Key>
void fill(const Key* keys, size_t count, KeyMask<Key> mask, Key* to) {
  using V = Vec<Key>;
  if (count < kMaskedBlock) {
    for (size_t i = 0; i < count; ++i) {
      const auto kept = static_cast<Key>(-static_cast<Key>(isSet(mask.words, mask.firstBit + i)));
      to[i] = static_cast<Key>((keys[i] & kept) | (mask.filler & ~kept));
    }
    return;
  }
  const auto fillBlocks = [&](size_t first, size_t length) HIPSORT_INLINE_LAMBDA {
    readMasked<V>(keys + first, length, mask.from(first),
                  [&](size_t at, V filled)
                      HIPSORT_INLINE_LAMBDA { store(to + first + at, filled); });
  };
  fillBlocks(0, count / kMaskedBlock * kMaskedBlock);
  if (count % kMaskedBlock != 0) fillBlocks(count - kMaskedBlock, kMaskedBlock);
}

}  // namespace hipsort::cpu::HIPSORT_ISA
