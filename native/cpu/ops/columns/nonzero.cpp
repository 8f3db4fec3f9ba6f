// Each thread counts the set bits of its chunk, and then writes from where the earlier ones end.
#include "ops/nonzero.h"

#include <array>
#include <bit>
#include <numeric>

#include "common/host_memory.h"
#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

void listSetBits(const NonZero op, Chunk words, size_t slot) {
  for (size_t word = words.first; word < words.end(); ++word) {
    if (op.setBefore != nullptr) op.setBefore[word] = static_cast<uint32_t>(slot);
    uint32_t bits = op.mask[word];
    for (; bits != 0 && slot < op.slots; bits &= bits - 1) {
      op.indices[slot++] = static_cast<int32_t>(word * kMaskBits + std::countr_zero(bits));
    }
    if (bits != 0) slot += popCount(bits);
  }
}

}  // namespace

Task prepare(const NonZero& op) {
  const size_t threads = threadsFor(op.words * kMaskBits * sizeof(int32_t), kStreamedBytesPerThread,
                                    std::min(threadCount(), kMaxThreadsPerRow));
  return {0, [=](std::byte* /*scratch*/) {
            std::array<uint32_t, kMaxThreadsPerRow + 1> before{};
            forEachChunk(op.words, threads, [&](Chunk words) {
              before[words.number + 1] =
                  std::transform_reduce(op.mask + words.first, op.mask + words.end(), 0U,
                                        std::plus{}, [](uint32_t bits) { return popCount(bits); });
            });
            std::partial_sum(before.begin(), before.end(), before.begin());
            const size_t total = before.back();
            op.report(before.back());
            for (size_t word = 0; word < op.entryWords(); ++word)
              op.storeEntries(word, before.back());
            if (op.slots == 0 && op.setBefore == nullptr) return;
            preferHugePages(op.indices, op.slots * sizeof(int32_t));
            forEachChunk(op.words, threads,
                         [&](Chunk words) { listSetBits(op, words, before[words.number]); });
            std::fill(op.indices + std::min(total, op.slots), op.indices + op.slots,
                      op.fillValue());
          }};
}

}  // namespace hipsort::cpu
