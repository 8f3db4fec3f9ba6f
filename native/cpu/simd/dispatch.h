// The vector loops of one instruction set. simd/ fills this table once for each.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "cpu/simd/ordinal.h"
#include "ops/compare.h"
#include "ops/rows.h"
#include "ops/sums.h"
#include "sampling/filters.h"
#include "sampling/terms.h"

namespace hipsort::cpu {

inline constexpr size_t kWidestVectorBytes = 64;
inline constexpr size_t kWidestLanes = kWidestVectorBytes / sizeof(int32_t);

inline constexpr size_t kWidestSideBySide = 1024;

// A new result is in no cache, so a loop that writes one asks for its lines this far ahead.
[[gnu::always_inline]] inline void fetchForWriting(const void* next) {
  __builtin_prefetch(static_cast<const std::byte*>(next) + 2048, 1);
}

// Typed arrays rarely start on a cache line, and a load across two lines costs double.
template <class T>
[[gnu::always_inline]] inline size_t firstAligned(const T* data) {
  return -reinterpret_cast<uintptr_t>(data) % kWidestVectorBytes / sizeof(T);
}

template <class T>
struct KeyRange {
  Bounds<T> bounds;
  int stepBits;  // Ordinals that differ are at least 2^stepBits apart, as whole numbers in floats
                 // are.

  auto steps() const { return distance(bounds.low, bounds.high) >> stepBits; }
};

// A word is ((ordinal - low) >> dropBits) << indexBits | index, with its top bit flipped so that
// words compare as signed integers.
template <class T>
struct Packing {
  T low;
  int dropBits;
  int indexBits;
};

// Cells of 2^cellBits ordinals each. What lies outside the bounds counts to the first or the last.
struct Cells {
  Bounds<int64_t> bounds;
  int cellBits;
};

// Ordinals with the positions that they came from. Both arrays have a vector of room to spare.
template <class T>
struct Candidates {
  T* ordinals;
  T* positions;
  size_t count;
};

// How the keys lay to some bounds.
struct Sieved {
  size_t below = 0;
  size_t kept = 0;
  size_t nans = 0;
};

// Keys whose bit is clear are read as `filler`. The first key's is bit `firstBit`.
template <class Key>
struct KeyMask {
  const uint32_t* words = nullptr;  // Null where all count.
  size_t firstBit = 0;
  Key filler = 0;

  [[gnu::always_inline]] KeyMask from(size_t first) const {
    return {words, firstBit + first, filler};
  }
};

// Some rows of an array, by the positions of its elements.
struct RowRange {
  size_t first;
  size_t width;
  size_t count = 1;
  size_t stride = width;
  const int32_t* offsets = nullptr;  // If given, the rows' boundaries in place of the above.

  [[gnu::always_inline]] size_t startOf(size_t row) const {
    return offsets != nullptr ? offsets[row] : first + row * stride;
  }
  [[gnu::always_inline]] size_t widthOf(size_t row) const {
    return offsets != nullptr ? offsets[row + 1] - offsets[row] : width;
  }
};

template <class Key>
struct KeyLoops {
  using T = Ordinal<Key>;
  template <class Word>
  using Pack = void (*)(Keys<Key> keys, size_t firstIndex, Packing<T> packing, Word* words);

  // Both may work in place. `decode` needs an order with Zeros::Signed.
  void (*encode)(Keys<Key> keys, T* ordinals);
  void (*decode)(const T* ordinals, size_t count, const KeyOrder<Key>& order, Key* keys);

  // How many keys, from the first, never fall.
  size_t (*risingLength)(Keys<Key> keys);
  KeyRange<T> (*extent)(Keys<Key> keys);
  // The least ordinal of each whole group. A group is a multiple of kWidestVectorBytes keys.
  void (*leastOfGroups)(Keys<Key> keys, KeyMask<Key> mask, size_t groupSize, T* least);
  // The least ordinal of each column, with the keys in whole rows of a multiple of kWidestLanes.
  void (*leastOfColumns)(Keys<Key> keys, size_t columns, T* least);
  // The first column that has the least ordinal, for some rows of a whole array. Keys that the mask
  // leaves out are the greatest ordinal. It returns the last row's.
  T (*firstLeast)(Keys<Key> keys, const uint32_t* mask, RowRange rows, int32_t* columns);
  // Appends the keys whose ordinal is at most `limit`.
  void (*collect)(Keys<Key> keys, size_t firstPosition, T limit, Candidates<T>& candidates);
  // The same for a whole group, and quicker where few of its keys meet the limit.
  void (*collectFew)(Keys<Key> keys, size_t firstPosition, T limit, Candidates<T>& candidates);
  // Appends the ordinals within the bounds after those that `counts` has kept, and adds to it. It
  // writes no further than if it kept them all. NaN must be last in the order.
  void (*sieve)(Keys<Key> keys, Bounds<T> bounds, T* ordinals, Sieved& counts);
  Pack<int32_t> pack32;
  Pack<int64_t> pack64;
  // Indices start anew in each row.
  void (*packRows)(Keys<Key> keys, size_t width, Packing<T> packing, int32_t* words);
  void (*fill)(const Key* keys, size_t count, KeyMask<Key> mask, Key* to);  // `to` isn't `keys`.
  // Copies the keys whose bit is clear. It may write anything up to `end`, and stops there.
  void (*keepClear)(const Key* keys, size_t count, const uint32_t* mask, size_t firstBit, Key* to,
                    const Key* end);
};

// Memory that will soon be read, and as much that will be written. A loop that only computes
// fetches them meanwhile.
struct Upcoming {
  const void* read = nullptr;
  const void* written = nullptr;
  size_t bytes = 0;
  size_t fetched = 0;

  [[gnu::always_inline]] void fetchSome() {
    constexpr size_t kLine = kWidestVectorBytes;
    if (fetched >= bytes) return;
    for (size_t i = 0; i < 2; ++i, fetched += kLine) {
      __builtin_prefetch(static_cast<const std::byte*>(read) + fetched, 0, 2);
      __builtin_prefetch(static_cast<const std::byte*>(written) + fetched, 1, 2);
    }
  }
};

template <class T>
struct OrdinalLoops {
  void (*sort)(const Subarray<T>& span);
  // Sorts rows of up to kWidestSideBySide. `data` has room for a multiple of kWidestLanes rows, and
  // for kWidestLanes ordinals more. Columns outside `wanted` may end up holding anything.
  void (*sortSideBySide)(T* data, size_t rows, size_t width, Bounds<size_t> wanted,
                         Upcoming upcoming);
  // The ordinal that sorting would put at `rank`. Reorders the span.
  T (*select)(const Subarray<T>& span, size_t rank);
  // Sorts only as far as to settle `count` ascending places, which count from `origin`.
  void (*sortAround)(const Subarray<T>& span, const uint32_t* places, size_t count,
                     const T* origin);
  // Moves the ordinals that are at most `pivot` to the front, and counts them.
  size_t (*partition)(T* data, size_t count, T pivot);
  // The first ordinal that is at most `limit`, or `count`.
  size_t (*findUpTo)(const T* ordinals, size_t count, T limit);
  // Drops the candidates above `limit`, and keeps the rest in order.
  void (*keepUpTo)(T limit, Candidates<T>& candidates);
  // The first word that differs from the next in its index alone, or `count`.
  size_t (*findTie)(const T* words, size_t count, int indexBits);
  void (*unpack)(const T* words, size_t count, int indexBits, int32_t* indices);
  // Tests kWidestLanes or more elements of any dtype of this size. It gives the bit of the first,
  // which is below kWidestLanes, and may write as many after the last.
  size_t (*inRange)(const T* keys, size_t count, ValueRange<std::make_unsigned_t<T>> range,
                    uint32_t* bits);
};

inline constexpr size_t kSumLanes = 16;

template <class Terms>
using SumWord = std::conditional_t<std::is_floating_point_v<typename Terms::Sum>, double, uint64_t>;

// A whole array, and the mask of its elements that count.
template <class Terms>
struct Addends {
  Terms terms;
  const typename Terms::Bits* data;
  size_t length;
  const uint32_t* valid;

  static Addends of(Terms terms, const Segments& input, const uint32_t* valid) {
    return {terms, static_cast<const typename Terms::Bits*>(input.data), input.length, valid};
  }
};

template <class Terms>
struct ColumnSums {
  static constexpr size_t kColumns = 1024;
  alignas(kWidestVectorBytes) SumWord<Terms> sums[kColumns];
  uint64_t uppers[kColumns];  // Of a WideSum.
  uint32_t counts[kColumns];
  bool areCounted;  // Only with a mask.
  bool areUnset;    // Until the first row, which spares clearing them.
};

template <class Terms>
struct SumLoops {
  void (*sumRows)(const Addends<Terms>& addends, RowRange rows, typename Terms::Sum* sums);
  // Adds each row to the columns. It may add zeros up to a multiple of kSumLanes.
  void (*addRows)(const Addends<Terms>& addends, RowRange rows, ColumnSums<Terms>& columns);
  // Writes the running sums of the first integers, after `sum`, which it advances. It returns their
  // number, and leaves the rest to the caller: all of them, where vectors don't help.
  size_t (*scanVectors)(const Addends<Terms>& addends, uint64_t& sum, uint64_t* sums,
                        bool& overflowed);
};

template <class... Terms>
struct SumLoopsOf : SumLoops<Terms>... {};

using AllSumLoops =
    SumLoopsOf<IntegerTerms<uint8_t>, IntegerTerms<uint16_t>, IntegerTerms<uint32_t>,
               IntegerTerms<uint64_t>, WideIntegerTerms, HalfTerms, FloatTerms<uint32_t, float>,
               FloatTerms<uint64_t, double>>;

inline constexpr uint32_t kWeightTile = 512;  // The most that `weigh` takes.
inline constexpr uint32_t kWidestRankedRow = 64;

// Writes the sum of the weights in each tile of kWeightTile tokens, and gives their total. It stops
// once that passes `most`.
using WeighTiles = uint64_t (*)(const Rows& row, const Softmax& softmax, uint64_t most,
                                uint64_t* sums);

// Bounds the error of any sum of estimated tiles, against that of the exact weights. The two series
// differ by 3.6e-6, relatively, and up to 36 additions cost 2.2e-6. That is under 2^-17. Rounding
// down to integers also drops under 1 for each token and each tile.
constexpr uint64_t errorOfEstimate(uint64_t mass, uint32_t width) { return (mass >> 17) + width; }

// Logits may hold NaN, which counts as -Infinity. A Rows here is one row.
struct SamplingLoops {
  void (*widen)(const Rows& row, float* logits);
  // Copies the row in its own dtype, with -Infinity for each token whose bit is clear.
  void (*applyMask)(const Rows& row, const uint32_t* words, void* masked);
  WeighTiles weighTiles;
  WeighTiles estimateTiles;  // Within errorOfEstimate.
  void (*weigh)(const float* logits, size_t count, const Filters& filters, uint16_t* bins,
                uint64_t* masses);
  // The draw's weight of a tile's tokens, from `first` to `end`, whose key is at most `cut`.
  uint64_t (*drawWeightUpTo)(const float* logits, uint32_t first, uint32_t end,
                             const Filters& filters, TokenKey cut);
  // The sum of the terms of a tile's kept tokens. It lowers `least` to the least of their logits.
  uint64_t (*sumTerms)(const float* logits, uint32_t first, uint32_t end, KeyInterval kept,
                       const TokenTerm& term, float& least);
  // Writes the best k tokens above -Infinity of a row of up to kWidestRankedRow, and counts them.
  size_t (*listBest)(const Rows& row, size_t k, TokenKey* keys);
  // The best logit, and the weight at temperature 1, of up to kWidestLanes rows of one tile each.
  // It may write all kWidestLanes.
  void (*weighRows)(const Rows& rows, float* peaks, uint64_t* masses);
  // Lists the places of the tokens that end `pair`, and counts them. It may write all `count`.
  uint32_t (*findPairs)(const uint32_t* tokens, uint32_t count, TokenPair pair, uint32_t* places);
};

struct Isa : KeyLoops<uint8_t>,
             KeyLoops<uint16_t>,
             KeyLoops<uint32_t>,
             KeyLoops<uint64_t>,
             OrdinalLoops<int32_t>,
             OrdinalLoops<int64_t>,
             AllSumLoops,
             SamplingLoops {
  std::string_view name;
  size_t vectorBytes;
  // The mask's bits at firstBit + each of 32 indices. One from `width` on gives a set bit.
  uint32_t (*gatherBits)(const uint32_t* mask, uint32_t firstBit, uint32_t width,
                         const int32_t* indices);
  // Stores `count` words of a comparison's mask, from the flat `bits` of their elements. It reads
  // up to a vector and a word after those. It can't do With::Previous.
  void (*cutIntoRows)(const Compare& op, size_t firstWord, size_t count, const uint32_t* bits,
                      size_t firstBit);
  uint32_t (*readOnce)(const std::byte* data, size_t bytes);
  // Each key's ordinal, and the number of its cell.
  void (*locate)(Keys<uint64_t> keys, Cells grid, int64_t* ordinals, int64_t* cells);
};

// HIPSORT_CPU_ISA, else the best that this CPU has. Throws if the variable is bad.
const Isa& chooseIsa();

inline const Isa& isa() {
  static const Isa& chosen = chooseIsa();
  return chosen;
}

template <class Key>
const KeyLoops<Key>& keyLoops() {
  return isa();
}

template <class T>
const OrdinalLoops<T>& ordinalLoops() {
  return isa();
}

template <class Terms>
const SumLoops<Terms>& sumLoops() {
  return isa();
}

// Equal neighbours fit either direction, and keys that are all equal count as rising.
enum class Trend : uint8_t { Rising, Falling, Mixed };

template <class Key>
Trend trendOf(Keys<Key> keys) {
  const auto neverFalls = [&](const KeyOrder<Key>& order) {
    return keyLoops<Key>().risingLength({keys.data, keys.count, order}) == keys.count;
  };
  if (neverFalls(keys.order)) return Trend::Rising;
  KeyOrder<Key> reversed = keys.order;
  reversed.flip = static_cast<Key>(~reversed.flip);
  reversed.nanKey = static_cast<Key>(~reversed.nanKey);
  return neverFalls(reversed) ? Trend::Falling : Trend::Mixed;
}

// Calls visit(first index, ordinals) for one block of the keys after another. Each is read once.
template <class Key, class Visit>
void forEachEncoded(Keys<Key> keys, const Visit& visit) {
  alignas(kWidestVectorBytes) std::array<Ordinal<Key>, 256> block;
  for (size_t first = 0; first < keys.count; first += block.size()) {
    const size_t count = std::min(block.size(), keys.count - first);
    keyLoops<Key>().encode(keys.slice(first, count), block.data());
    visit(first, std::span<const Ordinal<Key>>(block.data(), count));
  }
}

// The same, with visit(index, ordinal) for each key.
template <class Key, class Visit>
void forEachOrdinal(Keys<Key> keys, const Visit& visit) {
  forEachEncoded(keys, [&](size_t first, std::span<const Ordinal<Key>> block) {
#pragma GCC unroll 4
    for (const Ordinal<Key> ordinal : block) visit(first++, ordinal);
  });
}

}  // namespace hipsort::cpu
