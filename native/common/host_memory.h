// Ordinary host memory.
#pragma once

#include <cstddef>

namespace hipsort {

size_t hostMemoryBytes();

// A memcpy that spreads large copies over threads, since one core can't fill a PCIe link.
void copyOnHost(void* to, const void* from, size_t bytes);

}  // namespace hipsort
