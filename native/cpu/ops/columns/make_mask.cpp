#include "ops/make_mask.h"

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {
namespace {

template <class Source>
void makeWords(const Source source, MaskTarget target, Chunk words) {
  for (size_t word = words.first; word < words.end(); ++word) target.store(word, source.word(word));
}

void makeWords(const StridedBits source, MaskTarget target, Chunk words) {
  for (size_t word = words.first; word < words.end();) {
    // The whole words that follow in one row are shifted copies.
    const auto [first, count] = source.wholeWordsFrom(word);
    const size_t end = std::min(word + count, words.end());
    for (size_t at = first; word < end; ++word, at += kMaskBits) {
      target.store(word, bitsAt(source.from, at, kMaskBits));
    }
    if (word == words.end()) return;
    target.store(word, source.word(word));
    ++word;
  }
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
