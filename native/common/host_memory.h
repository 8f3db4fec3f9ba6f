// Ordinary host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace hipsort {

// A memcpy that spreads large copies over threads, since one core can't fill a PCIe link.
void copyOnHost(void* to, const void* from, size_t bytes);

// Advice for memory that is about to be written all over, since touching it 4 KiB at a time can
// take as long as sorting it. The system is free to ignore this.
void preferHugePages(void* data, size_t bytes);

struct ReleaseCallMemory {
  void* allocated;  // Null for a part of the thread's block.
  void operator()(std::byte* data) const;
};
using CallMemory = std::unique_ptr<std::byte, ReleaseCallMemory>;

// Uninitialised memory that starts a cache line, or null if there is none. The same thread must
// release it, and must then be done with all that it took later. The first few MiB come from a
// block that the thread keeps, because what malloc has left between results is in no cache.
CallMemory takeCallMemory(size_t bytes);

// Counts memory from malloc that the garbage collector will free. Once there has been much of it,
// malloc is led to keep such memory for the next results, and not to hand it back to the system.
void noteCollectable(size_t bytes);

// Call it before threads write [begin, end) of fresh memory, which they fill from front to back.
// Threads that fault on one huge page each clear a copy of it, so this gives each a page of its
// own.
void faultAhead(std::span<std::byte> memory, size_t begin, size_t end);

}  // namespace hipsort
