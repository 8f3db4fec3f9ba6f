// The benchmark's floor.
#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/baselines.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kElementwiseThreads)
    readOnceKernel(Launch launch, const uint4* vectors, size_t count, uint32_t* sink) {
  uint32_t folded = 0;
  const auto load = [&](size_t i) {
    const uint4 vector = vectors[i];
    return vector.x ^ vector.y ^ vector.z ^ vector.w;
  };
  forEachElement(launch, count, load, [&](size_t /*i*/, uint32_t word) { folded ^= word; });
  // Hardly ever true, but the compiler can't know that.
  if (folded == 0x5EED1E55) *sink = folded;
}

}  // namespace

Task prepare(const ReadOnce& op, const Target& /*target*/) {
  const Rows& input = op.input;
  const size_t head = reinterpret_cast<uintptr_t>(input.data) % kVectorBytes;
  const auto* vectors =
      reinterpret_cast<const uint4*>(static_cast<const std::byte*>(input.data) - head);
  const size_t count =
      ceilDiv<size_t>(head + input.count * input.stride * bytesOf(input.dtype), kVectorBytes);
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(readOnceKernel, elementwiseGrid(count), vectors, count, op.sink);
          }};
}

}  // namespace hipsort::gpu
