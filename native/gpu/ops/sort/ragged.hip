// Top-k and the sorts of segments: one packed sort, and then its order picks the results.
#include <optional>

#include "gpu/block/elementwise.h"
#include "gpu/ops/sort/packed_sort.h"
#include "gpu/ops/sort/sort.h"

namespace hipsort::gpu {
namespace {

// What fills one output: elements of `from`, their positions, or both.
template <class Element>
struct Picking {
  const Element* from;
  Element* to;
  int32_t* indices;
  KeyOrder<Element> quieting;  // The default has no NaN to make quiet.
};

template <class Element>
__global__ void __launch_bounds__(kElementwiseThreads)
    pickSortedKernel(Launch launch, RaggedSort op, const int32_t* order, Picking<Element> picking) {
  const Parts parts{op.input};
  const size_t first = parts.boundary(0);
  const size_t end = parts.boundary(op.input.count);
  const auto load = [&](size_t i) {
    size_t at = i;
    if (op.k > 0) {
      at = parts.boundary(i / op.k) + i % op.k;
      if (at >= parts.boundary(i / op.k + 1)) {
        return Item<Element>::of(static_cast<Element>(op.filler), ~0U);
      }
    }
    const Element bits = picking.to != nullptr ? picking.from[order[at]] : 0;
    const bool quieted = picking.quieting.isNan(bits) && at >= first && at < end;
    return Item<Element>::of(quieted ? picking.quieting.quietNan : bits, order[at]);
  };
  forEachElement(launch, op.k > 0 ? op.input.count * op.k : op.input.length, load,
                 [&](size_t i, Item<Element> item) {
                   if (picking.to != nullptr) picking.to[i] = static_cast<Element>(item.key());
                   if (picking.indices != nullptr)
                     picking.indices[i] = static_cast<int32_t>(item.index());
                 });
}

void pickResults(Queue& queue, const RaggedSort& op, PackedSort::Sorted sorted) {
  const Segments& input = op.input;
  const Grid grid = elementwiseGrid(op.k > 0 ? input.count * op.k : input.length);
  const bool inPlace = op.k == 0 && op.keys == input.data;
  withUnsigned(bytesOf(input.dtype), [&](auto key) {
    using Key = decltype(key);
    const Picking<Key> keys{static_cast<const Key*>(input.data),
                            static_cast<Key*>(inPlace ? sorted.spare : op.keys), op.indices,
                            op.zeros == Zeros::Signed
                                ? KeyOrder<Key>::of(input.dtype, op.order, op.zeros)
                                : KeyOrder<Key>{}};
    queue.launch(pickSortedKernel<Key>, grid, op, sorted.order, keys);
  });
  if (inPlace) queue.copy(op.keys, sorted.spare, input.length * bytesOf(input.dtype));
  if (op.payload == nullptr) return;
  withUnsigned(op.payloadBytes, [&](auto value) {
    using Value = decltype(value);
    queue.launch(pickSortedKernel<Value>, grid, op, sorted.order,
                 {static_cast<const Value*>(op.payload),
                  static_cast<Value*>(op.sortedPayload),
                  nullptr,
                  {}});
  });
}

}  // namespace

Task prepare(const RaggedSort& op, const Target& target) {
  const SortColumn column{op.input.data, op.input.dtype, op.order};
  std::optional<PackedSort> sort;
  // Top-k of an empty array still has its filler to write.
  if (op.input.length > 0) sort.emplace(op.input, std::span(&column, 1), op.zeros, target.context);
  return {sort ? sort->scratchBytes() : 0, [=](Queue& queue, std::byte* scratch) {
            checkOffsets(queue, op.input);
            pickResults(queue, op, sort ? sort->enqueue(queue, 0, scratch) : PackedSort::Sorted{});
          }};
}

}  // namespace hipsort::gpu
