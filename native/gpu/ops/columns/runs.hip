#include "gpu/block/block_scan.h"
#include "gpu/block/elementwise.h"
#include "gpu/ops/segments.h"
#include "gpu/runtime/task.h"
#include "ops/runs.h"

namespace hipsort::gpu {
namespace {

// The complements of the first zero's position and the first NaN's, so that both can start as zero.
struct Firsts {
  uint32_t zero;
  uint32_t nan;
};

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    findFirstsKernel(Launch launch, DescribeRuns op, KeyOrder<Key> order, Firsts* firsts) {
  uint32_t zero = ~0U;
  uint32_t nan = ~0U;
  forEachElement(
      launch, op.from.width, [&](size_t i) { return static_cast<const Key*>(op.unsorted)[i]; },
      [&](size_t i, Key bits) {
        if (!isSet(op.validUnsorted, i)) return;
        if ((bits & order.kMagnitude) == 0) zero = lesser(zero, static_cast<uint32_t>(i));
        if (order.isNan(bits)) nan = lesser(nan, static_cast<uint32_t>(i));
      });
  if (subgroupMin(lesser(zero, nan)) == ~0U) return;
  zero = subgroupMin(zero);
  nan = subgroupMin(nan);
  if (threadIdx.x % kSubgroupLanes != 0) return;
  if (~zero > firsts->zero) atomicMax(&firsts->zero, ~zero);
  if (~nan > firsts->nan) atomicMax(&firsts->nan, ~nan);
}

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    describeRunsKernel(Launch launch, DescribeRuns op, KeyOrder<Key> order, const Firsts* firsts) {
  const auto load = [&](size_t run) {
    const int32_t start = op.starts[run];
    const int32_t count = op.starts[run + 1] - start;
    if (count == 0) return Item<Key>::of(static_cast<Key>(op.filler), 0);
    Key bits = static_cast<const Key*>(op.from.data)[start];
    if (op.unsorted != nullptr && order.losesBits(order.encode(bits))) {
      const uint32_t first = ~(order.isNan(bits) ? firsts->nan : firsts->zero);
      if (first < op.from.width) bits = static_cast<const Key*>(op.unsorted)[first];
    }
    return Item<Key>::of(bits, count);
  };
  forEachElement(launch, op.size, load, [&](size_t run, Item<Key> item) {
    static_cast<Key*>(op.picked)[run] = static_cast<Key>(item.key());
    op.counts[run] = static_cast<int32_t>(item.index());
  });
}

template <bool kIsMasked>
__global__ void __launch_bounds__(kElementwiseThreads) rankKernel(Launch launch, Rank op) {
  const BlockParts parts(launch, op.segments);
  const auto load = [&](size_t i) {
    const Part part = parts.around(i);
    const size_t end = kIsMasked ? part.first + op.valid.count(part.first, part.end) : part.end;
    const int32_t rank = parts.isSegment(part) ? op.rankAt(i, part.first, end) : 0;
    return NarrowItem::of(rank, static_cast<uint32_t>(part.first));
  };
  forEachElement(launch, op.segments.length, load, [&](size_t i, NarrowItem item) {
    op.store(i, item.index(), static_cast<int32_t>(item.key()));
  });
}

}  // namespace

Task prepare(const DescribeRuns& op, const Target& /*target*/) {
  return {op.unsorted != nullptr ? sizeof(Firsts) : 0, [=](Queue& queue, std::byte* scratch) {
            auto* firsts = reinterpret_cast<Firsts*>(scratch);
            withUnsigned(bytesOf(op.from.dtype), [&]<class Key>(Key) {
              const auto order = KeyOrder<Key>::of(op.from.dtype, {}, Zeros::Equal);
              if constexpr (sizeof(Key) > 1) {
                if (op.unsorted != nullptr) {
                  queue.zero(firsts, sizeof(Firsts));
                  queue.launch(findFirstsKernel<Key>, elementwiseGrid(op.from.width), op, order,
                               firsts);
                }
              }
              queue.launch(describeRunsKernel<Key>, elementwiseGrid(op.size), op, order, firsts);
            });
          }};
}

// The sort ahead of it has checked the offsets.
Task prepare(const Rank& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(op.valid.words != nullptr ? rankKernel<true> : rankKernel<false>,
                         elementwiseGrid(op.segments.length), op);
          }};
}

}  // namespace hipsort::gpu
