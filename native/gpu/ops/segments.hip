#include "gpu/ops/segments.h"

#include "gpu/block/elementwise.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kElementwiseThreads)
    checkOffsetsKernel(Launch launch, Segments segments) {
  vendor::awaitPreviousKernel();
  forEachElement(
      launch, segments.count + 1, [&](size_t i) { return segments.offsets[i]; },
      [&](size_t i, int32_t offset) {
        const bool falls = i > 0 && offset < segments.offsets[i - 1];
        if (falls || static_cast<uint32_t>(offset) > segments.length) {
          *segments.error = errorWordOf(offset);
        }
      });
}

}  // namespace

void checkOffsets(Queue& queue, const Segments& segments) {
  if (segments.offsets == nullptr) return;
  queue.launchDependent(checkOffsetsKernel, elementwiseGrid(segments.count + 1), segments);
}

}  // namespace hipsort::gpu
