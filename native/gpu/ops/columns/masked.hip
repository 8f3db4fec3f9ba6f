#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "ops/masked.h"
#include "ops/parts.h"

namespace hipsort::gpu {
namespace {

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
    partitionByMaskKernel(Launch launch, PartitionByMask op) {
  constexpr size_t kPerBlock = size_t{kElementwiseThreads} * kElementsPerThread;
  constexpr uint32_t kStays = ~0U;
  vendor::awaitPreviousKernel();
  const Parts parts{op.input};
  const size_t first = launch.block() * kPerBlock;
  const Part head = parts.around(first);
  const size_t last = lesser(first + kPerBlock, op.input.length) - 1;
  const size_t lastPart = last < head.end ? head.number : parts.around(last).number;
  // An element, with its place as the index.
  const auto load = [&](size_t i) {
    const Part part = parts.around(i, head, lastPart);
    const bool inSegment = parts.isSegment(part);
    const size_t place = inSegment ? op.placeOf(i, part.first, part.end) : i;
    const bool moves = (inSegment && isSet(op.mask.words, i)) == op.movesSet;
    return Item<Key>::of(op.elementAt<Key>(i, part.first),
                         moves ? static_cast<uint32_t>(place) : kStays);
  };
  forEachElement(launch, op.input.length, load, [&](size_t /*i*/, Item<Key> item) {
    if (item.index() < op.input.length)
      static_cast<Key*>(op.partitioned)[item.index()] = static_cast<Key>(item.key());
  });
}

}  // namespace

Task prepare(const FillMasked& op, const Target& /*target*/) {
  const auto kernel =
      withUnsigned(op.elementBytes, [](auto key) { return &fillMaskedKernel<decltype(key)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, elementwiseGrid(op.length), op);
          }};
}

// The sort ahead of it has checked the offsets.
Task prepare(const PartitionByMask& op, const Target& /*target*/) {
  const auto kernel = withUnsigned(bytesOf(op.input.dtype),
                                   [](auto key) { return &partitionByMaskKernel<decltype(key)>; });
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, elementwiseGrid(op.input.length), op);
          }};
}

}  // namespace hipsort::gpu
