#include "ops/take.h"

#include <cstring>

#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kLongestTakenUnit = 32;

// A row of up to two units is copied as its first unit and its last, which is quicker than a call.
template <size_t Unit>
void takeChunk(const Take op, Chunk chunk) {
  if constexpr (Unit > 1) {
    if (op.rowBytes < Unit) return takeChunk<Unit / 2>(op, chunk);
  }
  const auto* from = static_cast<const std::byte*>(op.data);
  constexpr size_t kAhead = Unit == kLongestTakenUnit ? 16 : 64;
  constexpr size_t kCachedBytes = size_t{1} << 20;
  const size_t fetchedBytes =
      op.rows * op.rowBytes > kCachedBytes ? std::min<size_t>(op.rowBytes, 256) : 0;
  for (size_t i = chunk.first; i < chunk.end(); ++i) {
    if (fetchedBytes > 0 && i + kAhead < chunk.end()) {
      const std::byte* later = from + op.indices[i + kAhead] * op.rowBytes;
      for (size_t at = 0; Unit == kLongestTakenUnit && at < fetchedBytes; at += 64)
        __builtin_prefetch(later + at);
      __builtin_prefetch(later + fetchedBytes - 1);
    }
    // Read once, or another thread could change the index between its check and its use.
    const int32_t index = __atomic_load_n(op.indices + i, __ATOMIC_RELAXED);
    std::byte* to = static_cast<std::byte*>(op.values) + i * op.rowBytes;
    if (static_cast<uint32_t>(index) < op.rows) {
      const std::byte* row = from + index * op.rowBytes;
      if (Unit == kLongestTakenUnit && op.rowBytes > 2 * Unit) {
        std::memcpy(to, row, op.rowBytes);
      } else {
        std::memcpy(to, row, Unit);
        if (op.rowBytes != Unit)
          std::memcpy(to + op.rowBytes - Unit, row + op.rowBytes - Unit, Unit);
      }
      continue;
    }
    std::memset(to, 0, op.rowBytes);
    if (index != -1 && isSet(op.validIndices, i)) reportError(op.error, errorWordOf(index));
  }
}

}  // namespace

Task prepare(const Take& op) {
  constexpr size_t kCacheLine = 64;  // A short row costs as much.
  const size_t threads = threadsFor(op.count * std::max(op.rowBytes, kCacheLine),
                                    kStreamedBytesPerThread, threadCount());
  return {0, [=](std::byte* /*scratch*/) {
            forEachChunk(op.count, threads,
                         [&](Chunk chunk) { takeChunk<kLongestTakenUnit>(op, chunk); });
          }};
}

}  // namespace hipsort::cpu
