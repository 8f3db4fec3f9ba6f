// Argsort of one long row whose keys have a narrow range, in one radix pass for each 8 bits of it.
// Only the device learns the range. If it is too wide, the passes end at once, and leave the row
// to the kernels that follow.
#pragma once

#include <array>

#include "gpu/ops/rows/partial_sort.h"
#include "gpu/ops/sort/digit_pass.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {

// Of some keys.
struct KeySummary {
  uint64_t least;
  uint64_t most;
  uint32_t equalLowBits;  // So many of the lowest bits are the same in all of them.
};

// For keys of 32 or 64 bits.
template <class Key>
class NarrowArgsort {
 public:
  explicit NarrowArgsort(const PartialSort& job);

  // Later kernels may use this scratch again, but not `digits`.
  size_t scratchBytes() const { return layout_.bytes(); }

  // Afterwards, `digits->passes` is zero unless the job is done.
  void enqueue(Queue& queue, KeyDigits* digits, std::byte* scratch) const;

 private:
  PartialSort job_;
  uint32_t tiles_;
  ScratchLayout layout_;
  ScratchArray<KeySummary> summaries_;
  ScratchArray<uint32_t> counts_;
  ScratchArray<uint32_t> totals_;
  std::array<ScratchArray<uint32_t>, 2> words_;
  ScratchArray<uint32_t> spareIndices_;
};

}  // namespace hipsort::gpu
