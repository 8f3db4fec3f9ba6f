// Swaps the last two axes of [batches, rows, columns]. It brings any `axis` to the end, and back.
#pragma once

#include <cstddef>

namespace hipsort {

struct Transpose {
  const void* from;
  void* to;
  size_t elementBytes;
  size_t batches;
  size_t rows;
  size_t columns;
};

}  // namespace hipsort
