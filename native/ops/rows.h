// An array as rows of one width.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/dtype.h"

namespace hipsort {

inline constexpr size_t kMaxWidth = INT32_MAX;

struct Rows {
  const void* data;
  DType dtype;
  size_t count;
  size_t width;   // At most kMaxWidth.
  size_t stride;  // Elements between row starts. Above `width` only for top-k of padded rows.
};

}  // namespace hipsort
