// Sums or means along the middle axis of [batches, rows, columns], with no transposed copy.
#pragma once

#include "ops/reduce.h"

namespace hipsort {

struct StridedSum {
  // Each column is a segment, whose elements lie `columns` apart. None is empty, and there are no
  // offsets. The mask is laid out like the data, and needs no index.
  Reduce reduce;
  size_t columns;

  HIPSORT_PORTABLE size_t rows() const { return reduce.input.longest; }
  HIPSORT_PORTABLE size_t results() const { return reduce.input.count; }
};

// The sum of some of a column's elements, and how many of them counted.
template <class Sum>
struct CountedSum {
  Sum sum;
  uint32_t count;

  HIPSORT_PORTABLE void add(CountedSum other) {
    sum += other.sum;
    count += other.count;
  }
};

}  // namespace hipsort
