// Orders the elements of a flat array by their part, and then by several columns. Those fields are
// packed into as few words as they fit, and a stable radix sort takes each word, the last first.
// So the time depends on the number of elements alone, however they are cut up.
#pragma once

#include <span>
#include <vector>

#include "gpu/ops/segments.h"
#include "gpu/runtime/task.h"
#include "ops/lexsort.h"

namespace hipsort::gpu {

class PackedSort {
 public:
  struct Sorted {
    const int32_t* order;
    std::byte* spare;  // Room for every element of any one column.
  };

  // Elements outside every segment stay in place. Only sizes are read here, and must be above zero.
  PackedSort(const Segments& segments, std::span<const SortColumn> columns, Zeros zeros,
             Context& context);

  size_t scratchBytes() const { return layout_.bytes(); }

  // The columns are read from their element `first` on.
  Sorted enqueue(Queue& queue, size_t first, std::byte* scratch) const;

 private:
  struct Field {
    SortColumn column;  // Without data, it is the part's number.
    int shift;
  };

  struct Pass {
    std::vector<Field> fields;
    int bits = 0;
  };

  void addField(const SortColumn& column, int bits);

  Segments segments_;
  Zeros zeros_;
  std::vector<Pass> passes_;
  size_t temporaryBytes_ = 1;
  ScratchLayout layout_;
  ScratchArray<std::byte> temporary_;
  std::array<ScratchArray<std::byte>, 2> words_;
  std::array<ScratchArray<int32_t>, 2> orders_;
};

}  // namespace hipsort::gpu
