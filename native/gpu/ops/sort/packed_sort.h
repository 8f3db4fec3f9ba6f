// Orders the elements of a flat array by their row, and then by several columns. Those fields are
// packed into as few words as they fit, and a stable radix sort takes each word, the last first.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "gpu/runtime/task.h"
#include "ops/lexsort.h"

namespace hipsort::gpu {

class PackedSort {
 public:
  // Only sizes are read here, and must be above zero.
  PackedSort(size_t rows, size_t width, std::span<const SortColumn> columns, Context& context);

  size_t scratchBytes() const { return layout_.bytes(); }

  // The columns are read from their element `first` on. It gives the order, in scratch.
  const int32_t* enqueue(Queue& queue, size_t first, std::byte* scratch) const;

 private:
  struct Field {
    SortColumn column;  // Without data, it is the row's number.
    int shift;
  };

  struct Pass {
    std::vector<Field> fields;
    int bits = 0;
  };

  void addField(const SortColumn& column, int bits);

  size_t length_;
  uint32_t width_;
  std::vector<Pass> passes_;
  size_t temporaryBytes_ = 1;
  ScratchLayout layout_;
  ScratchArray<std::byte> temporary_;
  std::array<ScratchArray<std::byte>, 2> words_;
  std::array<ScratchArray<int32_t>, 2> orders_;
};

}  // namespace hipsort::gpu
