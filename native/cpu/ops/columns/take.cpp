#include "ops/take.h"

#include <cstring>

#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kLongestTakenUnit = 32;

// A row of up to two units is copied as its first unit and its last, which is quicker than a call.
template <size_t Unit>
[[gnu::always_inline]] inline void takeRow(const Take& op, size_t i) {
  // Read once, or another thread could change the index between its check and its use.
  const int32_t index = __atomic_load_n(op.indices + i, __ATOMIC_RELAXED);
  std::byte* to = static_cast<std::byte*>(op.values) + i * op.rowBytes;
  if (static_cast<uint32_t>(index) >= op.rows) [[unlikely]] {
    std::memset(to, 0, op.rowBytes);
    if (index != -1 && isSet(op.validIndices, i)) reportError(op.error, errorWordOf(index));
    return;
  }
  const std::byte* row = static_cast<const std::byte*>(op.data) + index * op.rowBytes;
  if (Unit == kLongestTakenUnit && op.rowBytes > 2 * Unit) {
    std::memcpy(to, row, op.rowBytes);
  } else {
    std::memcpy(to, row, Unit);
    if (op.rowBytes != Unit) std::memcpy(to + op.rowBytes - Unit, row + op.rowBytes - Unit, Unit);
  }
}

template <size_t Unit>
void takeChunk(const Take op, Chunk chunk) {
  if constexpr (Unit > 1) {
    if (op.rowBytes < Unit) return takeChunk<Unit / 2>(op, chunk);
  }
  constexpr size_t kCachedBytes = size_t{1} << 20;
  constexpr size_t kAhead = Unit == kLongestTakenUnit ? 16 : 64;
  // The processor fetches the rest of a longer row by itself.
  const size_t fetchedBytes = std::min(op.rowBytes, 4 * kCacheLine);
  size_t i = chunk.first;
  for (; op.rows * op.rowBytes > kCachedBytes && i + kAhead < chunk.end(); ++i) {
    const uintptr_t later =
        reinterpret_cast<uintptr_t>(op.data) + op.indices[i + kAhead] * op.rowBytes;
    for (size_t at = 0; Unit == kLongestTakenUnit && at < fetchedBytes; at += kCacheLine)
      __builtin_prefetch(reinterpret_cast<const void*>(later + at));
    __builtin_prefetch(reinterpret_cast<const void*>(later + fetchedBytes - 1));
    takeRow<Unit>(op, i);
  }
  if (op.rowBytes == Unit) {
    Take exact = op;
    exact.rowBytes = Unit;  // With a constant, a row takes half the steps.
    for (; i < chunk.end(); ++i) takeRow<Unit>(exact, i);
  }
  for (; i < chunk.end(); ++i) takeRow<Unit>(op, i);
}

}  // namespace

Task prepare(const Take& op) {
  // A short row costs as much as a cache line.
  const size_t threads = threadsFor(op.count * std::max(op.rowBytes, kCacheLine),
                                    kStreamedBytesPerThread, threadCount());
  return {0, [=](std::byte* /*scratch*/) {
            forEachChunk(op.count, threads,
                         [&](Chunk chunk) { takeChunk<kLongestTakenUnit>(op, chunk); });
          }};
}

}  // namespace hipsort::cpu
