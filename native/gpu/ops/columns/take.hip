// Rows move in the widest units that their size and both arrays' addresses allow.
#include "common/dtype.h"
#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/take.h"

namespace hipsort::gpu {
namespace {

template <class Unit>
__global__ void __launch_bounds__(kElementwiseThreads)
    takeKernel(Launch launch, Take op, size_t unitsPerRow) {
  int32_t badIndex = -1;
  const auto load = [&](size_t i) {
    const size_t row = i / unitsPerRow;
    const int32_t index = op.indices[row];
    Unit unit{};
    if (static_cast<uint32_t>(index) < op.rows) {
      unit = static_cast<const Unit*>(op.data)[i + (index - row) * unitsPerRow];
    } else if (index != -1 && isSet(op.validIndices, row)) {
      badIndex = index;
    }
    return unit;
  };
  forEachElement(launch, op.count * unitsPerRow, load,
                 [&](size_t i, Unit unit) { static_cast<Unit*>(op.values)[i] = unit; });
  if (badIndex != -1) *op.error = errorWordOf(badIndex);
}

}  // namespace

Task prepare(const Take& op, const Target& /*target*/) {
  const size_t sizes = reinterpret_cast<uintptr_t>(op.data) |
                       reinterpret_cast<uintptr_t>(op.values) | op.rowBytes | kVectorBytes;
  const size_t unitBytes = sizes & -sizes;
  const size_t unitsPerRow = op.rowBytes / unitBytes;
  const auto kernel =
      unitBytes == kVectorBytes
          ? &takeKernel<uint4>
          : withUnsigned(unitBytes, [](auto unit) { return &takeKernel<decltype(unit)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, elementwiseGrid(op.count * unitsPerRow), op, unitsPerRow);
          }};
}

}  // namespace hipsort::gpu
