// Makes a mask from others. This is how validity follows the elements that an operation moves.
#pragma once

#include <variant>

#include "ops/mask.h"
#include "ops/parts.h"

namespace hipsort {

// A strided copy of rows of bits. It shifts, repacks, broadcasts and transposes masks.
struct StridedBits {
  const uint32_t* from;
  size_t first = 0;
  size_t rows = 1;
  size_t width;
  size_t rowStride = 0;
  size_t columnStride = 1;
  size_t rowsPerBatch = 0;  // If given, each batch of rows starts after the bits of the one before.

  bool rowsStartWords = false;  // Otherwise they follow one another.
  size_t skipped = 0;           // Bits of the result that come before the first row.
  bool setsOthers = false;      // Whether the bits that no row covers are set.

  HIPSORT_PORTABLE uint32_t word(size_t number) const {
    size_t place = number == 0 ? skipped : 0;
    auto [row, column] = cellAt(number * kMaskBits + place);
    uint32_t bits = setsOthers ? ~0U : 0;
    for (; place < kMaskBits && row < rows; ++row, column = 0) {
      const size_t count = width - column < kMaskBits - place ? width - column : kMaskBits - place;
      bits ^= (piece(row, column, count) ^ (setsOthers ? lowBits(count) : 0)) << place;
      place += rowsStartWords ? kMaskBits : count;
    }
    return bits;
  }

  struct Cell {
    size_t row;
    size_t column;
  };

  HIPSORT_PORTABLE Cell cellAt(size_t resultBit) const {
    const size_t bit = resultBit - skipped;
    if (rows == 1) return {0, bit};
    const size_t pitch = rowsStartWords ? maskWords(width) * kMaskBits : width;
    return {bit / pitch, bit % pitch};
  }

  HIPSORT_PORTABLE size_t startOf(size_t row, size_t column) const {
    const size_t inBatch = rowsPerBatch > 0 ? row % rowsPerBatch : row;
    return first + (row - inBatch) * width + inBatch * rowStride + column * columnStride;
  }

  HIPSORT_PORTABLE uint32_t piece(size_t row, size_t column, size_t count) const {
    const size_t start = startOf(row, column);
    if (columnStride == 1) return bitsAt(from, start, count);
    if (columnStride == 0) return isSet(from, start) ? lowBits(count) : 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < count; ++i)
      bits |= (isSet(from, start + i * columnStride) ? 1U : 0U) << i;
    return bits;
  }
};

// The bits that go with a gather or a take. An index that names no element, or that doesn't count,
// gives a set bit.
struct GatheredBits {
  const uint32_t* from;
  size_t width;  // The number of things in a row, which an index chooses among.
  const int32_t* indices;
  size_t indicesPerRow;
  size_t length;            // Of the result.
  size_t bitsPerIndex = 1;  // Above 1 only with one row.
  const uint32_t* validIndices = nullptr;

  HIPSORT_PORTABLE bool bit(size_t position) const {
    const size_t entry = bitsPerIndex == 1 ? position : position / bitsPerIndex;
    const size_t row = entry < indicesPerRow ? 0 : entry / indicesPerRow;
    const auto index = static_cast<uint32_t>(indices[entry]);
    return index >= width || !isSet(validIndices, entry) ||
           isSet(from, position + (row * width + index - entry) * bitsPerIndex);
  }
};

// A mask with each segment's set bits moved to its front, as a sort moves their elements.
struct SortedBits {
  Parts parts;
  IndexedMask from;

  // Words that are made in order need not find their segment again.
  struct Cursor {
    Part part{};
    size_t setEnd = 0;
  };

  HIPSORT_PORTABLE uint32_t word(size_t number) const {
    Cursor cursor;
    return word(number, cursor);
  }

  HIPSORT_PORTABLE uint32_t word(size_t number, Cursor& cursor) const {
    const size_t first = number * kMaskBits;
    const size_t length = parts.segments.length;
    const size_t end = first + kMaskBits < length ? first + kMaskBits : length;
    Part& part = cursor.part;
    uint32_t bits = 0;
    for (size_t at = first; at < end;) {
      if (at >= part.end) {
        part = part.end == 0 ? parts.around(at) : parts.after(part, parts.segments.count + 1);
        cursor.setEnd = part.first + from.count(part.first, part.end);
      }
      const size_t count = (part.end < end ? part.end : end) - at;
      if (!parts.isSegment(part)) {
        bits |= bitsAt(from.words, at, count) << (at - first);
      } else if (cursor.setEnd > at) {
        bits |= (lowBits(cursor.setEnd - at) & lowBits(count)) << (at - first);
      }
      at += count;
    }
    return bits;
  }
};

// A bit for each row, which is set if any of the row's is.
struct AnyBitOfRow {
  IndexedMask from;
  size_t rows;
  size_t width;

  HIPSORT_PORTABLE uint32_t word(size_t number) const {
    uint32_t bits = 0;
    for (size_t i = 0, row = number * kMaskBits; i < kMaskBits && row < rows; ++i, ++row) {
      if (from.count(row * width, (row + 1) * width) > 0) bits |= 1U << i;
    }
    return bits;
  }
};

using MaskSource = std::variant<StridedBits, GatheredBits, SortedBits, AnyBitOfRow>;

struct MaskTarget {
  uint32_t* mask;
  size_t words;
  const uint32_t* joined = nullptr;  // A bit is set only where it is here too. May be `mask`.

  HIPSORT_PORTABLE void store(size_t word, uint32_t bits) const {
    mask[word] = joined != nullptr ? bits & joined[word] : bits;
  }
};

struct MakeMask {
  MaskSource source;
  MaskTarget target;
};

}  // namespace hipsort
