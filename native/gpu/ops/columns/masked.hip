#include "gpu/block/elementwise.h"
#include "gpu/ops/segments.h"
#include "gpu/runtime/task.h"
#include "ops/masked.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kSplitPerBlock = kElementwiseThreads * kMaskBits;

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    fillMaskedKernel(Launch launch, FillMasked op) {
  vendor::awaitPreviousKernel();
  const Key filler = op.fillValue<Key>();
  const auto load = [&](size_t i) {
    const Key own = op.data != nullptr ? static_cast<const Key*>(op.data)[i] : Key{0};
    return isSet(op.mask, i) ? own : filler;
  };
  forEachElement(launch, op.length, load,
                 [&](size_t i, Key key) { static_cast<Key*>(op.filled)[i] = key; });
}

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    restoreMaskedKernel(Launch launch, RestoreMasked op) {
  constexpr uint32_t kStays = ~0U;
  vendor::awaitPreviousKernel();
  const BlockParts parts(launch, op.input);
  // An element, with its place as the index.
  const auto load = [&](size_t i) {
    const Part part = parts.around(i);
    const size_t place = !parts.isSegment(part)     ? i
                         : isSet(op.valid.words, i) ? kStays
                                                    : placeOfMasked(op.valid, i, part.end);
    return Item<Key>::of(static_cast<const Key*>(op.input.data)[i], static_cast<uint32_t>(place));
  };
  forEachElement(launch, op.input.length, load, [&](size_t /*i*/, Item<Key> item) {
    if (item.index() < op.input.length)
      static_cast<Key*>(op.sorted)[item.index()] = static_cast<Key>(item.key());
  });
}

// A block takes many elements, so that few blocks have to start where nothing ties.
__global__ void __launch_bounds__(kElementwiseThreads)
    splitLastTieKernel(Launch launch, SplitLastTie op) {
  vendor::awaitPreviousKernel();
  if (!op.isNeeded(0, op.segments.length)) return;
  if (launch.block() == 0 && threadIdx.x == 0) op.splitLastRun();
  const Parts parts{op.segments};
  const size_t first = launch.block() * kSplitPerBlock;
  const size_t end = lesser(first + kSplitPerBlock, op.segments.length);
  const size_t lastPart = parts.around(end - 1).number;
  Part part = parts.around(first);
  for (size_t i = first + threadIdx.x; i < end; i += kElementwiseThreads) {
    part = parts.around(i, part, lastPart);
    if (!parts.isSegment(part)) continue;
    if (isSet(op.tied.words, i)) op.store(op.placeOfTied(i, part.first, part.end), i, part.first);
    if (!isSet(op.valid.words, i)) op.store(placeOfMasked(op.valid, i, part.end), i, part.first);
  }
}

}  // namespace

Task prepare(const FillMasked& op, const Target& /*target*/) {
  const auto kernel =
      withUnsigned(op.elementBytes, [](auto key) { return &fillMaskedKernel<decltype(key)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, elementwiseGrid(op.length), op);
          }};
}

// The sort ahead of these two has checked the offsets.
Task prepare(const RestoreMasked& op, const Target& /*target*/) {
  const auto kernel = withUnsigned(bytesOf(op.input.dtype),
                                   [](auto key) { return &restoreMaskedKernel<decltype(key)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, elementwiseGrid(op.input.length), op);
          }};
}

Task prepare(const SplitLastTie& op, const Target& /*target*/) {
  const Grid grid{ceilDiv(op.segments.length, kSplitPerBlock), kElementwiseThreads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(splitLastTieKernel, grid, op);
          }};
}

}  // namespace hipsort::gpu
