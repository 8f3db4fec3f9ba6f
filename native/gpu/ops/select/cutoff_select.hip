// Top-k of narrow rows, several to a block. Each lane of a row holds a few items. The k-th best of
// the lanes' best items is a cut-off that little more than k pass, and those are ranked by
// counting.
#include <bit>

#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/rows/item_io.h"

namespace hipsort::gpu {
namespace {

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kCutoffSelectThreads)
    cutoffSelectKernel(Launch launch, RowReader<Key> reader, RowWriter<Key> writer,
                       unsigned lanesLog2) {
  using T = Item<Key>;
  constexpr unsigned kMostRows = kCutoffSelectThreads / kLeastCutoffSelectLanes;
  __shared__ T laneBests[kCutoffSelectThreads];
  __shared__ T cuts[kMostRows];
  __shared__ uint32_t counts[kMostRows];

  const unsigned lanes = 1U << lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned subgroup = threadIdx.x >> lanesLog2;
  const unsigned subgroups = kCutoffSelectThreads >> lanesLog2;
  // Only the k lanes whose best passes can add to the list. The odd size spreads lists over banks.
  T* const passed = reinterpret_cast<T*>(vendor::launchShared()) + subgroup * (writer.k * kPer + 1);

  const size_t firstRow = launch.block() * subgroups;
  const size_t row = lesser(firstRow + subgroup, reader.rows - 1);
  // Neighbours go to different lanes, and the turn keeps a periodic row from filling one lane.
  T items[kPer];
  reader.read(items, row, reader.width,
              [&](unsigned i) { return i * lanes + ((lane + 5 * i) & (lanes - 1)); });
  T best = items[0];
#pragma unroll
  for (unsigned i = 1; i < kPer; ++i) best = pick(items[i] < best, items[i], best);
  laneBests[threadIdx.x] = best;
  __syncthreads();

  if (countBefore(best, laneBests + subgroup * lanes, lanes) == writer.k - 1) {
    cuts[subgroup] = best;
    counts[subgroup] = 0;
  }
  __syncthreads();

  const T cut = cuts[subgroup];
  if (!(cut < best)) {
    uint32_t passing = 0;
#pragma unroll
    for (const T& item : items) passing += cut < item ? 0 : 1;
    T* next = passed + atomicAdd(&counts[subgroup], passing);
#pragma unroll
    for (const T& item : items) {
      if (!(cut < item)) *next++ = item;
    }
  }
  __syncthreads();

  const uint32_t count = firstRow + subgroup < reader.rows ? counts[subgroup] : 0;
  for (uint32_t slot = lane; slot < count; slot += lanes) {
    const uint32_t rank = countBefore(passed[slot], passed, count);
    if (rank < writer.k) writer.write(row, rank, passed[slot]);
  }
}

template <class Key>
Task cutoffSelectOf(const PartialSort& job, const CutoffSelectPlan& plan) {
  const auto kernel = plan.perLane == 4   ? cutoffSelectKernel<Key, 4>
                      : plan.perLane == 8 ? cutoffSelectKernel<Key, 8>
                                          : cutoffSelectKernel<Key, kMostCutoffSelectPerLane>;
  const size_t subgroups = kCutoffSelectThreads / plan.lanes;
  const Grid grid{ceilDiv(job.input.count, subgroups), kCutoffSelectThreads,
                  subgroups * (job.k * plan.perLane + 1) * sizeof(Item<Key>)};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, grid, RowReader<Key>::of(job), RowWriter<Key>::of(job),
                         std::countr_zero(plan.lanes));
          }};
}

}  // namespace

Task cutoffSelect(const PartialSort& job, const CutoffSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return cutoffSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
