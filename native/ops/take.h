// Whole rows by index.
#pragma once

#include "common/error_word.h"
#include "ops/mask.h"

namespace hipsort {

// Index -1 gives zero bits. So does any other index that names no row, which also sets `error`.
struct Take {
  const void* data;
  size_t rows;  // May be zero.
  size_t rowBytes;
  const int32_t* indices;
  size_t count;
  void* values;
  ErrorWord* error;
  const uint32_t* validIndices = nullptr;  // An index whose bit is clear sets no error.
};

}  // namespace hipsort
