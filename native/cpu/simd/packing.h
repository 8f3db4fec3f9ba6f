// The loops of argsort, on words that hold a key above its index. dispatch.h has the layout.
#pragma once

#include "cpu/simd/codec.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Key, class Word, class T = Ordinal<Key>>
void pack(Keys<Key> keys, size_t firstIndex, Packing<T> packing, Word* words) {
  using Unsigned = std::make_unsigned_t<Word>;
  constexpr size_t kStep = sizeof(T) > sizeof(Word) ? kLanes<T> : kLanes<Word>;
  constexpr Unsigned kTopBit = Unsigned{1} << (8 * sizeof(Word) - 1);
  const Codec<Key> codec(keys.order);
  const auto low = static_cast<std::make_unsigned_t<T>>(packing.low);
  forEachVector<kStep>(keys.count, [&]<size_t N>(size_t i, Constant<N> lanes) {
    const auto offsets = asUnsigned(codec.loadOrdinals(keys.data + i, lanes)) - low;
    const auto prefixes = convert<Unsigned>(offsets >> packing.dropBits);
    const auto indices = laneNumbers<Vec<Unsigned, N>>() + static_cast<Unsigned>(firstIndex + i);
    store(words + i, (prefixes << packing.indexBits | indices) ^ kTopBit);
  });
}

// Whole vectors are quicker than a row's exact end, and the next row overwrites the excess.
template <class Key, class T = Ordinal<Key>>
[[gnu::flatten]] void packRows(Keys<Key> keys, size_t width, Packing<T> packing, int32_t* words) {
  const KeyOrder<Key> order = keys.order;  // A copy, which no store can change.
  const size_t padded = (width + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
  for (size_t first = 0; first < keys.count; first += width) {
    pack<Key>({keys.data + first, min(padded, keys.count - first), order}, 0, packing,
              words + first);
  }
}

template <class Word>
size_t findTie(const Word* words, size_t count, int indexBits) {
  using V = Vec<Word>;
  size_t i = 0;
  for (; i + kLanes<Word> < count; i += kLanes<Word>) {
    if (anyLane(asUnsigned(load<V>(words + i) ^ load<V>(words + i + 1)) >> indexBits == 0)) break;
  }
  for (; i + 1 < count; ++i) {
    if ((words[i] ^ words[i + 1]) >> indexBits == 0) return i;
  }
  return count;
}

template <class Word>
void unpack(const Word* words, size_t count, int indexBits, int32_t* indices) {
  const auto indexMask = static_cast<int32_t>((uint32_t{1} << indexBits) - 1);
  forEachVector<kLanes<Word>>(count, [&]<size_t N>(size_t i, Constant<N>) {
    store(indices + i, convert<int32_t>(load<Vec<Word, N>>(words + i)) & indexMask);
  });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
