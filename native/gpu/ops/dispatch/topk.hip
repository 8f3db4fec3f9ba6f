// Top-k of rows, segments and masked rows. With `lengths`, the usual kernels rank what lies past a
// row's length last, and then one more kernel replaces it with the filler.
#include "gpu/block/elementwise.h"
#include "gpu/ops/dispatch/staged_topk.h"
#include "gpu/ops/ragged/algorithms.h"

namespace hipsort::gpu {
namespace {

// `staged` is null where the results are in the output already.
template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    fillUpKernel(Launch launch, PrefixTopK op, Key filler, StagedTopK::Results staged) {
  const TopK& topk = op.topk;
  auto* const values = static_cast<Key*>(topk.values);
  vendor::awaitPreviousKernel();
  forEachElement(
      launch, topk.input.count * topk.k,
      [&](size_t i) {
        return op.lengths != nullptr ? op.lengths[i / topk.k]
                                     : static_cast<int32_t>(topk.input.width);
      },
      [&](size_t i, int32_t length) {
        const size_t rank = i % topk.k;
        const bool fits = static_cast<uint32_t>(length) <= topk.input.width;
        if (!fits && rank == 0) *op.error = errorWordOf(length);
        if (!fits || rank >= static_cast<uint32_t>(length)) {
          values[i] = filler;
          topk.indices[i] = -1;
        } else if (staged.values != nullptr) {
          const size_t from = i / topk.k * topk.input.width + rank;
          values[i] = static_cast<const Key*>(staged.values)[from];
          topk.indices[i] = staged.indices[from];
        }
      });
}

void fillUp(Queue& queue, const PrefixTopK& op, StagedTopK::Results staged) {
  withUnsigned(bytesOf(op.topk.input.dtype), [&](auto key) {
    using Key = decltype(key);
    queue.launchDependent(fillUpKernel<Key>, elementwiseGrid(op.topk.input.count * op.topk.k), op,
                          static_cast<Key>(op.filler()), staged);
  });
}

// Here the lengths may be null.
Task filledTopK(const PrefixTopK& op, Mask mask, const Target& target) {
  PartialSort job = PartialSort::of(op.topk);
  job.lengths = op.lengths;
  job.mask = mask;
  if (job.k <= job.input.width) {
    if (op.lengths == nullptr) return preparePartialSort(job, target);
    return inSequence(preparePartialSort(job, target),
                      {0, [=](Queue& queue, std::byte* /*scratch*/) { fillUp(queue, op, {}); }});
  }
  job.k = job.input.width;
  job.keys = job.indices = nullptr;
  const StagedTopK whole(job, target);
  return {whole.scratchBytes(), [=](Queue& queue, std::byte* scratch) {
            fillUp(queue, op, whole.enqueue(queue, job.input.data, scratch));
          }};
}

}  // namespace

Task prepare(const TopK& op, const Target& target) {
  return preparePartialSort(PartialSort::of(op), target);
}

Task prepare(const PrefixTopK& op, const Target& target) { return filledTopK(op, {}, target); }

Task prepare(const RaggedTopK& op, const Target& target) {
  const Segments& input = op.input;
  if (input.offsets == nullptr) {
    const Rows rows{input.data, input.dtype, input.count, std::min(op.filter.width, input.longest),
                    input.longest};
    return filledTopK(
        {{rows, op.k, op.order, true, op.values, op.indices}, op.filter.lengths, input.error},
        op.filter.mask, target);
  }
  // With a large k, a select repays only segments that are several times as long.
  const bool selects =
      op.k <= kSurelyRaggedSelected ||
      (op.k <= kMostRaggedSelected &&
       target.hardware.reaches("selectOfSegments", input.length / input.count, op.k));
  return (selects ? raggedSelect : raggedSort)(op.asSort(), target.hardware);
}

}  // namespace hipsort::gpu
