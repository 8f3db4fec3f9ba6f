#include "ops/nearest.h"

#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {
namespace {

__global__ void __launch_bounds__(kElementwiseThreads)
    nearestKeysKernel(Launch launch, NearestKeys op) {
  const MaskedScores& scores = op.scores;
  const auto keyAt = [&](size_t i) {
    const size_t query = scores.queries == 1 ? 0 : i / scores.rows;
    const bool counts = scores.mask.allows(query, static_cast<uint32_t>(i - query * scores.rows));
    return counts ? op.order.encode(scores.bits[i]) : NearestKeys::kMasked;
  };
  vendor::awaitPreviousKernel();
  forEachElement(launch, scores.queries * scores.rows, keyAt,
                 [&](size_t i, uint32_t key) { op.keys[i] = key; });
}

__global__ void __launch_bounds__(kElementwiseThreads)
    nearestResultsKernel(Launch launch, NearestResults op) {
  vendor::awaitPreviousKernel();
  forEachElement(
      launch, op.scores.queries * op.k, [&](size_t i) { return op.indexAt(i); },
      [&](size_t i, int32_t index) { op.store(i, index); });
}

}  // namespace

Task prepare(const NearestKeys& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(nearestKeysKernel,
                                  elementwiseGrid(op.scores.queries * op.scores.rows), op);
          }};
}

Task prepare(const NearestResults& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(nearestResultsKernel, elementwiseGrid(op.scores.queries * op.k),
                                  op);
          }};
}

}  // namespace hipsort::gpu
