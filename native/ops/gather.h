// Elements by index, row by row.
#pragma once

#include "common/error_word.h"
#include "ops/mask.h"
#include "ops/rows.h"

namespace hipsort {

// Index -1 gives zero bits. So does any other index outside the row, which also sets `error`.
struct Gather {
  Rows input;  // The width may be zero.
  const int32_t* indices;
  size_t indicesPerRow;
  void* values;
  ErrorWord* error;
  const uint32_t* validIndices = nullptr;  // An index whose bit is clear sets no error.
};

}  // namespace hipsort
