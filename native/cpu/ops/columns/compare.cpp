#include "ops/compare.h"

#include <array>
#include <cstring>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kWordsAtOnce = 512;

// Tests `count` elements from `first` on, whatever rows they are in. Gives the bit of the first.
template <class Key>
size_t testElements(const Compare& op, size_t first, size_t count, uint32_t* results) {
  if constexpr (sizeof(Key) >= sizeof(int32_t)) {
    if (op.with == Compare::With::Range && count >= kWidestLanes) {
      return ordinalLoops<Ordinal<Key>>().inRange(
          static_cast<const Ordinal<Key>*>(op.input.data) + first, count, Comparer<Key>(op).range(),
          results);
    }
  }
  vectorized([&] {
    const Comparer<Key> test(op);
    const Key* own = static_cast<const Key*>(op.input.data) + first;
    const size_t length = count;
    alignas(kWidestVectorBytes) std::array<uint8_t, (kWordsAtOnce + 1) * kMaskBits> flags;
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
  return 0;
}

template <class Key>
void compareWords(const Compare& op, Chunk words) {
  const size_t width = op.input.width;
  const size_t perRow = op.wordsPerRow();
  const auto startOf = [&](size_t word) {
    return word / perRow * width + word % perRow * kMaskBits;
  };
  alignas(kWidestVectorBytes) std::array<uint32_t, kWordsAtOnce + 2 * kWidestLanes> results;
  // As many words as stand for the elements that `results` has room for.
  const size_t batch = kWordsAtOnce * std::max<size_t>(kMaskBits / width, 1);
  for (size_t first = words.first; first < words.end(); first += batch) {
    const size_t count = std::min(batch, words.end() - first);
    const size_t firstBit = testElements<Key>(
        op, startOf(first), startOf(first + count) - startOf(first), results.data());
    if (op.with != Compare::With::Previous) {
      isa().cutIntoRows(op, first, count, results.data(), firstBit);
      continue;
    }
    vectorized([&results, &given = op, first, count] {
      const Compare own = given;  // No store can change a copy.
      const size_t whole = std::min(count, own.input.width / kMaskBits - first);
      for (size_t i = 0; i < whole; ++i) own.store(first + i, results[i], kMaskBits);
      if (whole < count) own.store(first + whole, results[whole], own.input.width % kMaskBits);
    });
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
