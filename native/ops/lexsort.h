// The stable order of rows, by several columns.
#pragma once

#include <vector>

#include "common/key_order.h"
#include "ops/rows.h"

namespace hipsort {

struct SortColumn {
  const void* data;
  DType dtype;
  Order order;
};

struct LexSort {
  std::vector<SortColumn> columns;  // The first decides first.
  size_t rows;
  size_t width;
  int32_t* indices;
};

}  // namespace hipsort
