// The loops of compare: one tests elements whatever rows they are in, and one cuts those bits into
// rows.
#pragma once

#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

// The test of Comparer::inRange, straight to bits.
template <class T>
size_t inRange(const T* keys, size_t count, ValueRange<std::make_unsigned_t<T>> range,
               uint32_t* bits) {
  using V = Vec<T>;
  using Unit = std::conditional_t<kLanes<T> == 16, uint16_t, uint8_t>;
  constexpr size_t kUnitKeys = 8 * sizeof(Unit);
  constexpr auto kSign = KeyOrder<std::make_unsigned_t<T>>::kSign;
  // With their signs flipped, distances compare as signed integers.
  const auto low = range.low ^ kSign;
  const V span = splat<V>(static_cast<T>(range.span ^ kSign));
  const auto insideAt = [&](const T* first) HIPSORT_INLINE_LAMBDA {
    unsigned outside = 0;
    unroll<kUnitKeys / kLanes<T>>([&](size_t part) HIPSORT_INLINE_LAMBDA {
      const V own = inRegister(load<V>(first + part * kLanes<T>));
      const V ordered = own ^ (own >> (8 * sizeof(T) - 1) & static_cast<T>(range.magnitude));
      outside |= greaterBits(as<T>(asUnsigned(ordered) - low), span) << part * kLanes<T>;
    });
    return static_cast<Unit>(~outside);
  };
  auto* to = reinterpret_cast<std::byte*>(bits);
  const auto put = [&](unsigned inside) HIPSORT_INLINE_LAMBDA {
    store(to, static_cast<Unit>(inside));
    to += sizeof(Unit);
  };
  // Each unit of bits is for aligned keys, since a load across two cache lines costs double.
  const size_t skipped = reinterpret_cast<uintptr_t>(keys) / sizeof(T) % kUnitKeys;
  put(insideAt(keys) << skipped);
  size_t i = kUnitKeys - skipped;
#pragma GCC unroll 4
  for (; i + kUnitKeys <= count; i += kUnitKeys) {
    __builtin_prefetch(keys + i + kFetchAheadBytes / sizeof(T));
    put(insideAt(keys + i));
  }
  put(insideAt(keys + count - kUnitKeys) >> (i + kUnitKeys - count));
  return skipped;
}

// All the words of a row take the same shift.
inline void cutRowByRow(const Compare op, size_t word, size_t count, const uint32_t* bits,
                        size_t start) {
  const size_t end = word + count;
  const auto cut = [&](size_t i) HIPSORT_INLINE_LAMBDA {
    const uint32_t* from = bits + start / kMaskBits + i;
    const uint32_t shift = start % kMaskBits;
    return op.join(
        word + i, op.counted(word + i, from[0] >> shift | from[1] << 1 << (kMaskBits - 1 - shift)));
  };
  size_t left = op.input.width - word % op.wordsPerRow() * kMaskBits;
  for (; word < end; left = op.input.width) {
    const size_t whole = min(left / kMaskBits, end - word);
    for (size_t i = 0; i < whole; ++i) op.mask[word + i] = cut(i);
    if (left % kMaskBits != 0 && word + whole < end)
      op.mask[word + whole] = cut(whole) & lowBits(left % kMaskBits);
    word += maskWords(left);
    start += left;
  }
}

// Each lane makes one word of the mask.
inline void cutIntoRows(const Compare& op, size_t firstWord, size_t count, const uint32_t* bits,
                        size_t firstBit) {
  if constexpr (kIsSse2) return cutRowByRow(op, firstWord, count, bits, firstBit);
  using V = Vec<uint32_t>;
  constexpr uint32_t kBits = kMaskBits;
  constexpr uint32_t kStep = kLanes<uint32_t>;
  const auto width = static_cast<uint32_t>(op.input.width);
  const uint32_t perRow = (width + kBits - 1) / kBits;
  const uint32_t spare = perRow * kBits - width;  // At the end of a row.
  // Where each lane's word starts in its row, and in `bits`.
  V column = laneNumbers<V>() * kBits + static_cast<uint32_t>(firstWord % perRow * kBits);
  V start = laneNumbers<V>() * kBits + static_cast<uint32_t>(firstBit);
  const auto wrapAround = [&](uint32_t rows) HIPSORT_INLINE_LAMBDA {
    const V wrapped = column - rows * perRow * kBits;
    start = wrapped < column ? start - rows * spare : start;
    column = min(column, wrapped);
  };
  for (uint32_t rows = perRow < kStep ? kStep / 2 : 1; rows > 0; rows /= 2) wrapAround(rows);
  const uint32_t columnStep = kStep % perRow * kBits;
  const uint32_t startStep = kStep / perRow * width + columnStep;

  // A lane's bits are in two neighbouring words of those that start at `from`.
  const std::byte* from = nullptr;
  V lane;
  V shift;
  V used;
  const auto locate = [&]() HIPSORT_INLINE_LAMBDA {
    from = reinterpret_cast<const std::byte*>(bits) + start[0] / 8;
    const V offset = start - start[0] / 8 * 8;
    lane = offset / kBits;
    shift = offset % kBits;
    used = ~V{} >> (kBits - min(width - column, splat<V>(kBits)));
  };
  const Compare own = op;  // No store can change a copy.
  const auto cut = [&](size_t word, size_t bytes) HIPSORT_INLINE_LAMBDA {
    const auto wordsOf = [&](const uint32_t* mask) HIPSORT_INLINE_LAMBDA {
      V words{};
      std::memcpy(&words, mask + word, bytes);
      return words;
    };
    V words = takeLanes(load<V>(from), lane) >> shift |
              takeLanes(load<V>(from + sizeof(uint32_t)), lane) << 1 << (kBits - 1 - shift);
    words ^= own.relation.inverted ? ~0U : 0;
    if (own.valid != nullptr) words &= wordsOf(own.valid);
    if (own.joined != nullptr)
      words = own.joinsByAnd ? words & wordsOf(own.joined) : words | wordsOf(own.joined);
    words &= used;
    std::memcpy(own.mask + word, &words, bytes);
  };

  const size_t end = firstWord + count;
  size_t word = firstWord;
  locate();
  // Where a step is whole rows and whole bytes, as for most narrow rows, every step is alike.
  if (columnStep == 0 && startStep % 8 == 0) {
    for (; word + kStep <= end; word += kStep, from += startStep / 8) cut(word, sizeof(V));
  }
  for (; word + kStep <= end; word += kStep) {
    cut(word, sizeof(V));
    column += columnStep;
    start += startStep;
    wrapAround(1);
    locate();
  }
  if (word < end) cut(word, (end - word) * sizeof(uint32_t));
}

}  // namespace hipsort::cpu::HIPSORT_ISA
