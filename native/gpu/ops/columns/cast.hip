#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/cast.h"

namespace hipsort::gpu {
namespace {

template <class Convert>
__global__ void __launch_bounds__(kElementwiseThreads)
    castKernel(Launch launch, Cast op, Convert convert) {
  using From = typename Convert::Input;
  ErrorWord error = 0;
  forEachElement(
      launch, op.length, [&](size_t i) { return static_cast<const From*>(op.data)[i]; },
      [&](size_t i, From bits) {
        bool fits = true;
        static_cast<typename Convert::Output*>(op.values)[i] = convert(bits, fits);
        if (!fits) error = Cast::errorAt(i);
      });
  if (error != 0) *op.error = error;
}

}  // namespace

Task prepare(const Cast& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withConverter(op, [&](auto convert) {
              queue.launch(castKernel<decltype(convert)>, elementwiseGrid(op.length), op, convert);
            });
          }};
}

}  // namespace hipsort::gpu
