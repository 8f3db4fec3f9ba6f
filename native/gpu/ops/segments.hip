#include "gpu/ops/segments.h"

#include "gpu/block/elementwise.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kElementwiseThreads)
    checkOffsetsKernel(Launch launch, Segments segments) {
  vendor::awaitPreviousKernel();
  checkOffsetsOfBlock(launch.block(), segments, [](size_t /*segment*/) {});
}

}  // namespace

void checkOffsets(Queue& queue, const Segments& segments) {
  queue.launchDependent(checkOffsetsKernel, {offsetCheckBlocks(segments), kElementwiseThreads},
                        segments);
}

}  // namespace hipsort::gpu
