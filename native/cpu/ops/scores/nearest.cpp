#include "ops/nearest.h"

#include <bit>

#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

// The keys of the 32 rows that share a word of one query's mask.
void makeNearestKeys(const NearestKeys& op, size_t query, size_t word) {
  const auto& [bits, queries, rows, mask] = op.scores;
  const KeyOrder<uint32_t> order = op.order;
  const size_t count = std::min<size_t>(rows - 32 * word, 32);
  const uint32_t* from = bits + query * rows + 32 * word;
  uint32_t* to = op.keys + query * rows + 32 * word;
  const uint32_t present = ~0U >> (32 - count);
  const uint32_t live = mask.words ? mask.words[query * mask.stride + word] & present : present;
  if (std::popcount(live) < 8) {
    std::fill_n(to, count, NearestKeys::kMasked);
    for (uint32_t left = live; left != 0; left &= left - 1) {
      to[std::countr_zero(left)] = order.encode(from[std::countr_zero(left)]);
    }
    return;
  }
  for (size_t i = 0; i < count; ++i) to[i] = order.encode(from[i]);
  for (uint32_t left = present & ~live; left != 0; left &= left - 1) {
    to[std::countr_zero(left)] = NearestKeys::kMasked;
  }
}

}  // namespace

Task prepare(const NearestKeys& op) {
  const size_t words = ceilDiv<size_t>(op.scores.rows, 32);
  return {0, [op, words, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint32_t[32]>(op.scores.queries * words, threads, [&](Chunk chunk) {
              for (size_t i = chunk.first; i < chunk.end(); ++i) {
                makeNearestKeys(op, i / words, i % words);
              }
            });
          }};
}

Task prepare(const NearestResults& op) {
  return {0, [op](std::byte* /*scratch*/) {
            for (size_t i = 0; i < op.scores.queries * op.k; ++i) op.store(i, op.indexAt(i));
          }};
}

}  // namespace hipsort::cpu
