// The allocations that the runtime knows of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace simulator {

inline constexpr size_t kMemoryBytes = size_t{2} << 30;

enum class Kind : uint8_t { Device, Pinned, Opened };

// It has its pages to itself, so that they can be shared. AddressSanitizer guards both ends.
struct Allocation {
  std::byte* data;
  size_t bytes;
  Kind kind;
  int file = -1;  // Behind its pages, once they are shared.
};

std::optional<Allocation> allocationAround(const void* address);

// Takes the pages from `file`, unless that is -1, and closes it in the end.
Allocation allocate(size_t bytes, Kind kind, int file = -1);
void release(void* data, Kind kind);

// Moves the pages to a file that other processes can map, once, and returns the file.
int share(const Allocation& allocation);

}  // namespace simulator
