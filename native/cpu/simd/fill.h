// Replaces the keys that a mask leaves out.
#pragma once

#include "cpu/simd/vector.h"
#include "ops/mask.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Key>
void fill(const Key* keys, size_t count, const uint32_t* mask, size_t firstBit, Key filler,
          Key* to) {
  // Each lane tests its own bit of a word that all of them hold, so it must be that wide.
  using Lane = std::conditional_t<sizeof(Key) == 1, uint16_t, Key>;
  constexpr size_t kCount = kLanes<Lane> < 8 * sizeof(Lane) ? kLanes<Lane> : 8 * sizeof(Lane);
  using Lanes = Vec<Lane, kCount>;
  Lanes ownBit{};
  for (size_t lane = 0; lane < kCount; ++lane) ownBit[lane] = static_cast<Lane>(Lane{1} << lane);
  size_t i = 0;
  for (; i + kMaskBits <= count; i += kMaskBits) {
    __builtin_prefetch(keys + i + kFetchAheadBytes / sizeof(Key));
    const uint32_t bits = bitsAt(mask, firstBit + i, kMaskBits);
    unroll<kMaskBits / kCount>([&](auto part) HIPSORT_INLINE_LAMBDA {
      const auto isKept = (splat<Lanes>(static_cast<Lane>(bits >> part * kCount)) & ownBit) != 0;
      const Lanes own = convert<Lane>(load<Vec<Key, kCount>>(keys + i + part * kCount));
      store(to + i + part * kCount, convert<Key>(isKept ? own : splat<Lanes>(filler)));
    });
  }
  if (i == count) return;
  for (uint32_t bits = bitsAt(mask, firstBit + i, count - i); i < count; ++i, bits >>= 1) {
    const auto kept = static_cast<Key>(-static_cast<Key>(bits & 1));
    to[i] = static_cast<Key>((keys[i] & kept) | (filler & ~kept));
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
