#include "ops/compare.h"

#include <array>
#include <cstring>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kTestedAtOnce = 4096;

// A flat mask, with a word to spare.
using TestResults = std::array<uint32_t, kTestedAtOnce / kMaskBits + 1>;

// Tests `count` elements from `first` on, whatever rows they are in.
template <class Key>
void testElements(const Compare& op, size_t first, size_t count, uint32_t* results) {
  if constexpr (sizeof(Key) >= sizeof(int32_t)) {
    if (op.with == Compare::With::Range) {
      const size_t words = count / kMaskBits;
      ordinalLoops<Ordinal<Key>>().inRange(static_cast<const Ordinal<Key>*>(op.input.data) + first,
                                           words, Comparer<Key>(op).range(), results);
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

// Cuts the flat results into the rows' words.
void storeWords(const Compare& given, Chunk words, const TestResults& results) {
  vectorized([&given, words, &results] {
    const Compare op = given;  // No store can change a copy.
    if (op.input.width < kMaskBits && op.with != Compare::With::Previous) {
      const uint32_t own = lowBits(op.input.width);
      for (size_t word = words.first, at = 0; word < words.end(); ++word, at += op.input.width) {
        uint64_t pair = 0;
        std::memcpy(&pair, &results[at / kMaskBits], sizeof pair);
        op.mask[word] = op.join(word, op.counted(word, pair >> at % kMaskBits)) & own;
      }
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

}  // namespace

Task prepare(const Compare& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[kMaskBits]>(op.words(), threads, [&](Chunk words) {
              withUnsigned(bytesOf(op.input.dtype),
                           [&]<class Key>(Key) { compareWords<Key>(op, words); });
            });
          }};
}

}  // namespace hipsort::cpu
