// The key columns of lexsort and groupBy.
#pragma once

#include <vector>

#include "binding/pipeline.h"

namespace hipsort::binding {

struct KeyColumns {
  std::vector<View> views;  // Of one shape, which isn't empty.
  std::vector<Order> orders;

  struct Sorted {
    Segments rows;
    std::vector<Validity> validities;  // Of each column, before the sort.
    IndexedMask present;  // With `paddingLast`: the rows that are padding in no column.
    const uint32_t* presentInOrder;
  };

  // With `paddingLast`, rows of padding follow all the others, whatever their other columns hold.
  Sorted sort(Pipeline& pipeline, bool paddingLast, int32_t* indices) const;
};

}  // namespace hipsort::binding
