// Ordinary host memory.
#pragma once

#include <cstddef>
#include <span>

namespace hipsort {

// A memcpy that spreads large copies over threads, since one core can't fill a PCIe link.
void copyOnHost(void* to, const void* from, size_t bytes);

// Advice for memory that is about to be written all over, since touching it 4 KiB at a time can
// take as long as sorting it. The system is free to ignore this.
void preferHugePages(void* data, size_t bytes);

// Counts memory from malloc that the garbage collector will free. Once there has been much of it,
// malloc is led to keep such memory for the next results, and not to hand it back to the system.
void noteCollectable(size_t bytes);

// Call it before threads write [begin, end) of fresh memory, which they fill from front to back.
// Threads that fault on one huge page each clear a copy of it, so this gives each a page of its
// own.
void faultAhead(std::span<std::byte> memory, size_t begin, size_t end);

}  // namespace hipsort
