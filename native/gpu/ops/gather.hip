#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/gather.h"

namespace hipsort::gpu {
namespace {

template <class Element>
__global__ void __launch_bounds__(kElementwiseThreads) gatherKernel(Launch launch, Gather job) {
  const auto* input = static_cast<const Element*>(job.input.data);
  int32_t badIndex = -1;
  const auto load = [&](size_t i) {
    const int32_t index = job.indices[i];
    const size_t row = job.input.count == 1 ? 0 : i / job.indicesPerRow;
    if (static_cast<uint32_t>(index) < job.input.width)
      return input[row * job.input.stride + index];
    if (index != -1) badIndex = index;
    return Element{0};
  };
  forEachElement(launch, job.input.count * job.indicesPerRow, load,
                 [&](size_t i, Element value) { static_cast<Element*>(job.values)[i] = value; });
  if (badIndex == -1) return;
  // Only now is it worth asking whether the bad ones count.
  forEachElement(
      launch, job.input.count * job.indicesPerRow, [&](size_t i) { return job.indices[i]; },
      [&](size_t i, int32_t index) {
        if (static_cast<uint32_t>(index) + 1 > job.input.width && isSet(job.validIndices, i))
          *job.error = errorWordOf(index);
      });
}

}  // namespace

Task prepare(const Gather& op, const Target& /*target*/) {
  const auto kernel = withUnsigned(bytesOf(op.input.dtype),
                                   [](auto element) { return &gatherKernel<decltype(element)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, elementwiseGrid(op.input.count * op.indicesPerRow), op);
          }};
}

}  // namespace hipsort::gpu
