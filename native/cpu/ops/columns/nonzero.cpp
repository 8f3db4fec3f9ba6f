// Each thread counts the set bits of its chunk, and then writes from where the earlier ones end.
#include "cpu/ops/columns/nonzero.h"

#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

// The positions of each byte's set bits.
alignas(kWidestVectorBytes) constexpr auto kSetBitsOf = [] {
  std::array<std::array<uint32_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bits = byte, i = 0; bits != 0; bits &= bits - 1) {
      table[byte][i++] = std::countr_zero(bits);
    }
  }
  return table;
}();

// Fills the slots from `slot` to `end`, and no others even if the mask has changed meanwhile.
[[gnu::always_inline]] inline void listWords(const NonZero op, Chunk words, size_t slot,
                                             size_t end) {
  using Eight [[gnu::vector_size(8 * sizeof(uint32_t))]] = uint32_t;
  for (size_t word = words.first; word < words.end() && slot < end; ++word) {
    uint32_t bits = op.mask[word];
    if (bits == 0) continue;
    const auto first = static_cast<uint32_t>(word * kMaskBits);
    if (slot + kMaskBits <= end) {
      // Each byte writes eight positions, and the next overwrites those that were too many.
      for (unsigned at = 0; at < kMaskBits; at += 8, bits >>= 8) {
        Eight positions;
        std::memcpy(&positions, &kSetBitsOf[bits & 0xFF], sizeof positions);
        positions += first + at;
        std::memcpy(op.indices + slot, &positions, sizeof positions);
        slot += popCount(bits & 0xFF);
      }
    }
    for (; bits != 0 && slot < end; bits &= bits - 1) {
      op.indices[slot++] = static_cast<int32_t>(first + std::countr_zero(bits));
    }
  }
}

// Gives the number of set bits, and notes in `setBefore` how many of them precede each word.
uint32_t countSetBits(const NonZero& op, Chunk words) {
  return vectorized([mask = op.mask, setBefore = op.setBefore, words] {
    uint32_t count = 0;
    for (size_t word = words.first; word < words.end(); ++word) {
      if (setBefore != nullptr) setBefore[word] = count;
      count += popCount(mask[word]);
    }
    return count;
  });
}

}  // namespace

size_t listSetBits(const NonZero& op, size_t threads) {
  threads = threadsFor((op.words + op.slots) * sizeof(int32_t), kStreamedBytesPerThread,
                       std::min(threads, kMaxThreadsPerRow));
  std::array<uint32_t, kMaxThreadsPerRow + 1> before{};
  forEachChunk(op.words, threads,
               [&](Chunk words) { before[words.number + 1] = countSetBits(op, words); });
  std::partial_sum(before.begin(), before.begin() + threads + 1, before.begin());
  const uint32_t total = before[threads];
  op.report(total);
  for (size_t word = 0; word < op.entryWords(); ++word) op.storeEntries(word, total);
  if (op.slots == 0 && op.setBefore == nullptr) return 0;
  forEachChunk(op.words, threads, [&](Chunk words) {
    const uint32_t earlier = before[words.number];
    if (op.setBefore != nullptr && earlier > 0) {
      for (uint32_t& set : std::span(op.setBefore + words.first, words.count)) set += earlier;
    }
    const size_t end = std::min<size_t>(before[words.number + 1], op.slots);
    vectorized([&] { listWords(op, words, earlier, end); });
  });
  return std::min<size_t>(total, op.slots);
}

Task prepare(const NonZero& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            std::fill(op.indices + listSetBits(op, threads), op.indices + op.slots, op.fillValue());
          }};
}

}  // namespace hipsort::cpu
