#include "ops/compare.h"

#include <array>
#include <cstring>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kTestedAtOnce = 4096;

// A flat mask, with two words to spare.
using TestResults = std::array<uint32_t, kTestedAtOnce / kMaskBits + 2>;

// Tests `count` elements from `first` on, whatever rows they are in.
template <class Key>
void testElements(const Compare& op, size_t first, size_t count, uint32_t* results) {
  if constexpr (sizeof(Key) >= sizeof(int32_t)) {
    if (op.with == Compare::With::Range) {
      // A last word's spare bits are ignored, so it too is done here if the array goes on.
      const size_t words =
          std::min(maskWords(count), (op.input.count * op.input.width - first) / kMaskBits);
      ordinalLoops<Ordinal<Key>>().inRange(static_cast<const Ordinal<Key>*>(op.input.data) + first,
                                           1, words * kMaskBits, Comparer<Key>(op).range(), false,
                                           results);
      if (words == maskWords(count)) return;
      first += words * kMaskBits;
      count %= kMaskBits;
      results += words;
    }
  }
  vectorized([&] {
    const Comparer<Key> test(op);
    const Key* own = static_cast<const Key*>(op.input.data) + first;
    const size_t length = count;
    alignas(kWidestVectorBytes) std::array<uint8_t, kTestedAtOnce + kMaskBits> flags;
    if (op.with == Compare::With::Range) {
      for (size_t i = 0; i < length; ++i) flags[i] = test.inRange(own[i]);
    } else if (op.with == Compare::With::Others) {
      const Key* others = static_cast<const Key*>(op.others) + first;
      for (size_t i = 0; i < length; ++i) flags[i] = test.related(own[i], others[i]);
    } else {
      flags[0] = 0;
      for (size_t i = first == 0 ? 1 : 0; i < length; ++i)
        flags[i] = test.differ(own[i], *(own + i - 1));
    }
    std::fill_n(&flags[length], kMaskBits, 0);
    auto* bytes = reinterpret_cast<uint8_t*>(results);
    for (size_t i = 0; i < maskWords(length) * sizeof(uint32_t); ++i) {
      uint64_t eight = 0;
      std::memcpy(&eight, &flags[8 * i], 8);
      // One multiplication moves the low bits of eight bytes next to each other.
      bytes[i] = static_cast<uint8_t>(eight * 0x0102040810204080U >> 56);
    }
  });
}

// Eight rows are a whole number of bytes, so each eight are cut out with the same shifts.
[[gnu::always_inline]] inline void storeNarrowRows(const Compare& op, Chunk words,
                                                   const TestResults& results) {
  using Pairs [[gnu::vector_size(8 * sizeof(uint64_t))]] = uint64_t;
  using Words [[gnu::vector_size(8 * sizeof(uint32_t))]] = uint32_t;
  const size_t width = op.input.width;
  const auto bitsFrom = [bytes = reinterpret_cast<const std::byte*>(results.data())](size_t byte) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes + byte, sizeof bits);
    return bits;
  };
  const uint32_t own = lowBits(width);
  size_t row = 0;
  const uint32_t inverted = op.relation.inverted ? own : 0;
  const bool isPlain = op.valid == nullptr && op.joined == nullptr;
  if (isPlain && width > 15) {
    for (size_t byte = 0; row + 8 <= words.count; row += 8, byte += width) {
#pragma GCC unroll 8
      for (size_t i = 0; i < 8; ++i) {
        op.mask[words.first + row + i] =
            (bitsFrom(byte + i * width / 8) >> i * width % 8 & own) ^ inverted;
      }
    }
  } else if (isPlain) {
    // The last four come from a second load, which starts at the byte that has their first bit.
    const Pairs isLater = {0, 0, 0, 0, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    const Pairs shifts = Pairs{0, 1, 2, 3, 4, 5, 6, 7} * width - (isLater & width / 2 * 8);
    for (size_t byte = 0; row + 8 <= words.count; row += 8, byte += width) {
      const Pairs pairs = (~isLater & bitsFrom(byte)) | (isLater & bitsFrom(byte + width / 2));
      const Words eight = (__builtin_convertvector(pairs >> shifts, Words) & own) ^ inverted;
      std::memcpy(op.mask + words.first + row, &eight, sizeof eight);
    }
  }
  for (; row < words.count; ++row) {
    const size_t word = words.first + row;
    op.mask[word] =
        op.join(word, op.counted(word, bitsFrom(row * width / 8) >> row * width % 8)) & own;
  }
}

// Cuts the flat results into the rows' words.
void storeWords(const Compare& given, Chunk words, const TestResults& results) {
  vectorized([&given, words, &results] {
    const Compare op = given;  // No store can change a copy.
    if (op.input.width < kMaskBits && op.with != Compare::With::Previous) {
      storeNarrowRows(op, words, results);
      return;
    }
    size_t left = op.input.width - words.first % op.wordsPerRow() * kMaskBits;  // Of the row.
    for (size_t word = words.first, at = 0; word < words.end();) {
      const uint32_t* from = &results[at / kMaskBits];
      const auto bitsOf = [from, shift = static_cast<uint32_t>(at % kMaskBits)](size_t i) {
        return from[i] >> shift | from[i + 1] << 1 << (kMaskBits - 1 - shift);
      };
      // A loop over whole words is vectorised.
      const size_t whole = std::min(left / kMaskBits, words.end() - word);
      if (op.with == Compare::With::Previous) {
        for (size_t i = 0; i < whole; ++i) op.store(word + i, bitsOf(i), kMaskBits);
      } else {
        for (size_t i = 0; i < whole; ++i)
          op.mask[word + i] = op.join(word + i, op.counted(word + i, bitsOf(i)));
      }
      word += whole;
      if (left % kMaskBits != 0 && word < words.end())
        op.store(word++, bitsOf(whole), left % kMaskBits);
      at += left;
      left = op.input.width;
    }
  });
}

template <class Key>
void compareWords(const Compare& op, Chunk words) {
  const size_t width = op.input.width;
  const size_t perRow = op.wordsPerRow();
  const auto startOf = [&](size_t word) {
    return word / perRow * width + word % perRow * kMaskBits;
  };
  const size_t batch = std::max(kTestedAtOnce / kMaskBits, kTestedAtOnce / width * perRow);
  TestResults results{};
  for (size_t word = words.first; word < words.end(); word += batch) {
    const Chunk own{0, word, std::min(batch, words.end() - word)};
    testElements<Key>(op, startOf(word), startOf(own.end()) - startOf(word), results.data());
    storeWords(op, own, results);
  }
}

// The commonest comparison goes straight from whole rows to their words, with no flat mask to cut.
template <class Key>
void compareChunk(const Compare& op, Chunk words) {
  if constexpr (sizeof(Key) >= sizeof(int32_t)) {
    const size_t width = op.input.width;
    const size_t perRow = op.wordsPerRow();
    const size_t first = ceilDiv(words.first, perRow);
    const size_t end = std::min(words.end() / perRow, op.input.count - 1);
    const bool isPlain =
        op.with == Compare::With::Range && op.valid == nullptr && op.joined == nullptr;
    if (isPlain && width >= kMaskBits && first < end) {
      compareWords<Key>(op, {0, words.first, first * perRow - words.first});
      ordinalLoops<Ordinal<Key>>().inRange(
          static_cast<const Ordinal<Key>*>(op.input.data) + first * width, end - first, width,
          Comparer<Key>(op).range(), op.relation.inverted, op.mask + first * perRow);
      words = {0, end * perRow, words.end() - end * perRow};
    }
  }
  compareWords<Key>(op, words);
}

}  // namespace

Task prepare(const Compare& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[kMaskBits]>(op.words(), threads, [&](Chunk words) {
              withUnsigned(bytesOf(op.input.dtype),
                           [&]<class Key>(Key) { compareChunk<Key>(op, words); });
            });
          }};
}

}  // namespace hipsort::cpu
