#include "ops/make_mask.h"

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

template <class Source>
void makeWords(const Source source, MaskTarget target, Chunk words) {
  for (size_t word = words.first; word < words.end(); ++word) target.store(word, source.word(word));
}

// Appends bits to the target's words, from `word` on.
struct BitWriter {
  MaskTarget target;
  size_t word;
  uint64_t held = 0;
  size_t heldCount = 0;

  [[gnu::always_inline]] void append(uint32_t bits, size_t count) {
    held |= uint64_t{bits} << heldCount;
    heldCount += count;
    if (heldCount < kMaskBits) return;
    target.store(word++, static_cast<uint32_t>(held));
    held >>= kMaskBits;
    heldCount -= kMaskBits;
  }
};

// Goes through the rows in order, since finding a word's row takes a division.
// piece(row, column, count) gives a row's bits. It returns the first word that it has left.
template <class Piece>
size_t copyRows(const StridedBits& given, MaskTarget target, size_t first, size_t end,
                const Piece piece) {
  const size_t width = given.width;
  const size_t rest = width % kMaskBits;
  const size_t restCount = given.rowsStartWords ? kMaskBits : rest;
  const uint32_t others = given.rowsStartWords && given.setsOthers ? ~lowBits(rest) : 0;
  auto [row, column] = given.cellAt(first * kMaskBits);
  BitWriter writer{target, first};
  // A chunk may start at any bit of a row.
  if (column % kMaskBits != 0 && column < width && row < given.rows) {
    const size_t count = std::min(-column % kMaskBits, width - column);
    writer.append(given.piece(row, column, count), count);
    column += count;
  }
  for (const size_t rows = given.rows; row < rows && writer.word < end; ++row, column = 0) {
    for (; column + kMaskBits <= width; column += kMaskBits) {
      writer.append(piece(row, column, kMaskBits), kMaskBits);
      if (writer.word == end) return end;
    }
    if (column < width) writer.append(piece(row, column, rest) | others, restCount);
  }
  return writer.word;
}

void makeWords(const StridedBits source, MaskTarget target, Chunk words) {
  size_t word = words.first;
  if (word == 0) target.store(word++, source.word(0));  // Only this one skips bits.
  const auto copyBy = [&](const auto& piece) {
    word = vectorized([&] { return copyRows(source, target, word, words.end(), piece); });
  };
  if (source.from == nullptr || source.columnStride != 1 || source.rowsPerBatch > 0) {
    copyBy([source](size_t row, size_t column, size_t count) {
      return source.piece(row, column, count);
    });
  } else if ((source.first | source.rowStride) % kMaskBits != 0) {
    copyBy([from = source.from, first = source.first, stride = source.rowStride](
               size_t row, size_t column, size_t count) {
      return bitsAt(from, first + row * stride + column, count);
    });
  } else {
    copyBy([from = source.from + source.first / kMaskBits, stride = source.rowStride / kMaskBits](
               size_t row, size_t column, size_t count) {
      return from[row * stride + column / kMaskBits] & lowBits(count);
    });
  }
  for (; word < words.end(); ++word) target.store(word, source.word(word));
}

void makeWords(const SortedBits source, MaskTarget target, Chunk words) {
  SortedBits::Cursor cursor;
  for (size_t word = words.first; word < words.end(); ++word) {
    target.store(word, source.word(word, cursor));
  }
}

void makeWords(const GatheredBits source, MaskTarget target, Chunk words) {
  size_t row = words.first * kMaskBits / source.indicesPerRow;
  for (size_t word = words.first; word < words.end(); ++word) {
    const size_t first = word * kMaskBits;
    uint32_t bits = 0;
    while ((row + 1) * source.indicesPerRow <= first) ++row;
    if (source.bitsPerIndex == 1 && first + kMaskBits <= (row + 1) * source.indicesPerRow) {
      const size_t start = row * source.width;
      bits = isa().gatherBits(source.from + start / kMaskBits, start % kMaskBits,
                              static_cast<uint32_t>(source.width), source.indices + first) |
             ~bitsAt(source.validIndices, first, kMaskBits);
    } else {
      for (size_t i = first; i < std::min(first + kMaskBits, source.length); ++i) {
        bits |= (source.bit(i) ? 1U : 0U) << (i - first);
      }
    }
    target.store(word, bits);
  }
}

}  // namespace

Task prepare(const MakeMask& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[kMaskBits]>(op.target.words, threads, [&](Chunk words) {
              std::visit([&](const auto& source) { makeWords(source, op.target, words); },
                         op.source);
            });
          }};
}

}  // namespace hipsort::cpu
