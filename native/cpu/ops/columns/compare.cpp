#include "ops/compare.h"

#include <array>
#include <cstring>

#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

// One multiplication moves the low bits of eight bytes next to each other.
uint32_t packFlags(const uint8_t* flags) {
  uint32_t bits = 0;
  for (size_t part = 0; part < kMaskBits; part += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, flags + part, 8);
    bits |= static_cast<uint32_t>(eight * 0x0102040810204080U >> 56) << part;
  }
  return bits;
}

template <class Key>
void compareWords(const Compare& op, Chunk words) {
  constexpr size_t kBatchWords = 32;
  const Comparer<Key> test(op);
  const auto* input = static_cast<const Key*>(op.input.data);
  std::array<uint8_t, kBatchWords * kMaskBits> flags{};
  for (size_t word = words.first; word < words.end();) {
    const size_t column = word % op.wordsPerRow() * kMaskBits;
    const size_t first = word / op.wordsPerRow() * op.input.width + column;
    const size_t count =
        std::min({flags.size(), op.input.width - column, (words.end() - word) * kMaskBits});
    const Key* own = input + first;
    if (op.with == Compare::With::Range) {
      for (size_t i = 0; i < count; ++i) flags[i] = test.inRange(own[i]);
    } else if (op.with == Compare::With::Others) {
      const Key* others = static_cast<const Key*>(op.others) + first;
      for (size_t i = 0; i < count; ++i) flags[i] = test.related(own[i], others[i]);
    } else {
      for (size_t i = first == 0 ? 1 : 0; i < count; ++i)
        flags[i] = test.differ(own[i], *(own + i - 1));
    }
    for (size_t i = 0; i < count; i += kMaskBits) {
      op.store(word++, packFlags(&flags[i]), std::min(count - i, kMaskBits));
    }
  }
}

}  // namespace

Task prepare(const Compare& op) {
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[kMaskBits]>(op.words(), threads, [&](Chunk words) {
              withUnsigned(bytesOf(op.input.dtype),
                           [&]<class Key>(Key) { compareWords<Key>(op, words); });
            });
          }};
}

}  // namespace hipsort::cpu
