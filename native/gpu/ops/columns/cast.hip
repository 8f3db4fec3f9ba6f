#include "gpu/block/item.h"
#include "gpu/runtime/task.h"
#include "ops/cast.h"

namespace hipsort::gpu {
namespace {

// forEachElement's index arithmetic would cost more than most conversions do.
constexpr unsigned kCastThreads = 256;
constexpr unsigned kCastsPerThread = 8;
constexpr size_t kCastsPerBlock = size_t{kCastThreads} * kCastsPerThread;

template <class Convert>
__global__ void __launch_bounds__(kCastThreads)
    castKernel(Launch launch, Cast op, Convert convert) {
  const size_t first = launch.block() * kCastsPerBlock + threadIdx.x;
  if (first >= op.length) return;
  const auto rest = static_cast<uint32_t>(lesser(op.length - first, kCastsPerBlock));
  const auto* from = static_cast<const typename Convert::Input*>(op.data) + first;
  auto* to = static_cast<typename Convert::Output*>(op.values) + first;
  typename Convert::Input bits[kCastsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kCastsPerThread; ++i) {
    bits[i] = i * kCastThreads < rest ? from[i * kCastThreads] : 0;
  }
  uint32_t bad = 0;
#pragma unroll
  for (unsigned i = 0; i < kCastsPerThread; ++i) {
    bool fits = true;
    const auto value = convert(bits[i], fits);
    if (i * kCastThreads < rest) to[i * kCastThreads] = value;
    if (!fits) bad |= 1U << i;
  }
  for (size_t at = first; bad != 0; bad >>= 1, at += kCastThreads) {
    if ((bad & 1) != 0 && isSet(op.valid, at)) *op.error = Cast::errorAt(at);
  }
}

}  // namespace

Task prepare(const Cast& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withConverter(op, [&](auto convert) {
              queue.launch(castKernel<decltype(convert)>,
                           {ceilDiv(op.length, kCastsPerBlock), kCastThreads}, op, convert);
            });
          }};
}

}  // namespace hipsort::gpu
