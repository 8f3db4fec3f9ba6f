#include "ops/make_mask.h"

#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

template <class Source>
uint32_t maskWordOf(const Source& source, size_t number) {
  return source.word(number);
}

uint32_t maskWordOf(const GatheredBits& source, size_t number) {
  const size_t first = number * kMaskBits;
  const size_t count = std::min(kMaskBits, source.length - first);
  const size_t row = first < source.indicesPerRow ? 0 : first / source.indicesPerRow;
  uint32_t bits = 0;
  if (source.bitsPerIndex > 1 || first + kMaskBits > (row + 1) * source.indicesPerRow) {
    for (size_t i = 0; i < count; ++i) bits |= (source.bit(first + i) ? 1U : 0U) << i;
    return bits;
  }
  // A whole word of one row needs no division.
#pragma GCC unroll 32
  for (size_t i = 0; i < kMaskBits; ++i) {
    const auto index = static_cast<uint32_t>(source.indices[first + i]);
    const size_t at = row * source.width + index;
    bits |= (index < source.width ? source.from[at / kMaskBits] >> at % kMaskBits & 1 : 1) << i;
  }
  return bits | ~bitsAt(source.validIndices, first, kMaskBits);
}

}  // namespace

Task prepare(const MakeMask& op) {
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[kMaskBits]>(op.target.words, threads, [&](Chunk words) {
              const auto make = [words, target = op.target](const auto source) {
                for (size_t word = words.first; word < words.end(); ++word) {
                  target.store(word, maskWordOf(source, word));
                }
              };
              std::visit(make, op.source);
            });
          }};
}

}  // namespace hipsort::cpu
