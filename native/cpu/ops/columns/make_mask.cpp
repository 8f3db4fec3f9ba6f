#include "ops/make_mask.h"

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {
namespace {

template <class Source>
void makeWords(const Source source, MaskTarget target, Chunk words) {
  for (size_t word = words.first; word < words.end(); ++word) target.store(word, source.word(word));
}

// Goes through the rows in order, since finding a word's row takes a division.
void makeWords(const StridedBits source, MaskTarget target, Chunk words) {
  size_t word = words.first;
  if (word == 0) target.store(word++, source.word(0));  // Only this one skips bits.
  auto [row, column] = source.cellAt(word * kMaskBits);
  uint64_t held = 0;
  size_t heldCount = 0;
  for (; word < words.end() && row < source.rows; ++row, column = 0) {
    if (source.columnStride == 1 && column + kMaskBits <= source.width) {
      const size_t end = std::min(word + (source.width - column) / kMaskBits, words.end());
      for (size_t at = source.startOf(row, column); word < end;
           at += kMaskBits, column += kMaskBits) {
        held |= uint64_t{bitsAt(source.from, at, kMaskBits)} << heldCount;
        target.store(word++, static_cast<uint32_t>(held));
        held >>= kMaskBits;
      }
    }
    for (; column < source.width && word < words.end(); column += kMaskBits) {
      const size_t count = std::min(kMaskBits, source.width - column);
      const uint32_t others = source.rowsStartWords && source.setsOthers ? ~lowBits(count) : 0;
      held |= uint64_t{source.piece(row, column, count) | others} << heldCount;
      heldCount += source.rowsStartWords ? kMaskBits : count;
      if (heldCount < kMaskBits) continue;
      target.store(word++, static_cast<uint32_t>(held));
      held >>= kMaskBits;
      heldCount -= kMaskBits;
    }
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
