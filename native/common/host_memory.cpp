#include "common/host_memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "common/portable.h"
#include "common/system.h"
#include "common/thread_pool.h"

namespace hipsort {
namespace {

constexpr size_t kMaxCopyThreads = 16;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kCacheLine = 64;

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kThreadBlockBytes = 0;  // It would hide overruns.
#else
constexpr size_t kThreadBlockBytes = size_t{8} << 20;
#endif

// A plain allocation, aligned by hand, is several times quicker than an aligned one.
CallMemory allocateAligned(size_t bytes) {
  size_t space = bytes + kCacheLine;
  void* const allocated = std::malloc(space);
  void* data = allocated;
  if (data != nullptr) std::align(kCacheLine, bytes, data, space);
  return {static_cast<std::byte*>(data), {allocated}};
}

struct ThreadBlock {
  CallMemory memory = allocateAligned(kThreadBlockBytes);
  size_t used = 0;
};

ThreadBlock& threadBlock() {
  thread_local ThreadBlock block;
  return block;
}

}  // namespace

void ReleaseCallMemory::operator()(std::byte* data) const {
  if (allocated != nullptr) return std::free(allocated);
  ThreadBlock& block = threadBlock();
  block.used = std::min(block.used, static_cast<size_t>(data - block.memory.get()));
}

CallMemory takeCallMemory(size_t bytes) {
  ThreadBlock& block = threadBlock();
  if (block.memory && bytes < kThreadBlockBytes - block.used) {
    const size_t first = std::exchange(block.used, block.used + roundUp(bytes + 1, kCacheLine));
    return {block.memory.get() + first, {nullptr}};
  }
  CallMemory memory = allocateAligned(bytes);
  if (memory) preferHugePages(memory.get(), bytes);
  return memory;
}

void copyOnHost(void* to, const void* from, size_t bytes) {
  constexpr size_t kPieceBytes = size_t{512} << 10;
  if (bytes < 4 * kPieceBytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return;
  }
  const size_t workers = std::min(threadCount(), kMaxCopyThreads);
  parallelFor(ceilDiv(bytes, kPieceBytes), workers, [&](size_t piece, size_t /*worker*/) {
    const size_t at = piece * kPieceBytes;
    std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at,
                std::min(kPieceBytes, bytes - at));
  });
}

void preferHugePages(void* data, size_t bytes) {
  if (std::align(kHugePageBytes, kHugePageBytes, data, bytes) != nullptr) {
    os::adviseHugePages(data, bytes / kHugePageBytes * kHugePageBytes);
  }
}

// V8 frees arrays about 32 MiB at a time, and faulting those pages in again takes ten times as long
// as writing them. glibc keeps free memory up to twice the largest block that it has had back, if
// that was under 32 MiB. So one such block, never touched, has it keep 62 MiB at most. Unlike
// mallopt(), this leaves the user's own settings in force.
void noteCollectable(size_t bytes) {
  constexpr size_t kBlockBytes = size_t{31} << 20;
  thread_local size_t total = 0;
  if (total >= kBlockBytes || (total += bytes) < kBlockBytes) return;
  void* volatile block = std::malloc(kBlockBytes);
  std::free(block);
}

void faultAhead(std::span<std::byte> memory, size_t begin, size_t end) {
  constexpr size_t kPageBytes = 4096;
  if (memory.size() < 4 * kHugePageBytes) return;
  // By addresses, in windows of a huge page a thread. Earlier calls did the one that has `begin`.
  const size_t workers = std::min(threadCount(), kMaxCopyThreads);
  const size_t base = reinterpret_cast<uintptr_t>(memory.data());
  const size_t first = roundUp(base + begin, (begin == 0 ? 1 : workers) * kHugePageBytes);
  const size_t last = std::min(roundUp(base + end, workers * kHugePageBytes), base + memory.size());
  if (first >= last) return;
  parallelFor(ceilDiv(last - first, kHugePageBytes), workers, [&](size_t page, size_t /*worker*/) {
    const size_t from = first + page * kHugePageBytes;
    for (size_t at = from; at < std::min(from + kHugePageBytes, last); at += kPageBytes) {
      memory[at - base] = {};
    }
  });
}

}  // namespace hipsort
