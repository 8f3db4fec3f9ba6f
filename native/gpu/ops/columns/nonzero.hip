#include "gpu/ops/columns/set_bits.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(SetBits::kThreads)
    countSetBitsKernel(Launch launch, SetBits bits) {
  __shared__ BlockScan::Shared shared;
  BlockScan blockScan(shared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  bits.count(launch, blockScan);
}

__global__ void __launch_bounds__(SetBits::kThreads)
    listSetBitsKernel(Launch launch, SetBits bits) {
  __shared__ BlockScan::Shared shared;
  BlockScan blockScan(shared);
  vendor::awaitPreviousKernel();
  bits.list(launch, blockScan, [](auto&&... /*tile*/) {});
}

}  // namespace

Task prepare(const NonZero& op, const Target& target) {
  const SetBits unplaced = SetBits::of(op, target.hardware);
  return {unplaced.spans * sizeof(uint32_t), [=](Queue& queue, std::byte* scratch) {
            SetBits bits = unplaced;
            bits.ofSpans = reinterpret_cast<uint32_t*>(scratch);
            queue.launchDependent(countSetBitsKernel, bits.grid(), bits);
            queue.launchDependent(listSetBitsKernel, bits.grid(), bits);
          }};
}

}  // namespace hipsort::gpu
