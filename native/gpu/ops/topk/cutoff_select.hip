// Top-k of narrow rows, several to a block. Each lane of a row holds a few items. The k-th best of
// the lanes' best items is a cut-off that little more than k pass, and those are ranked by
// counting.
#include <bit>

#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/row_io.h"

namespace hipsort::gpu {
namespace {

template <class T>
HIPSORT_DEVICE uint32_t countBefore(T item, const T* others, uint32_t count) {
  uint32_t rank = 0;
#pragma unroll 4
  for (uint32_t i = 0; i < count; ++i) rank += others[i] < item ? 1 : 0;
  return rank;
}

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kTeamSelectThreads)
    teamSelectKernel(Launch launch, RowReader<Key> reader, RowWriter<Key> writer,
                     unsigned lanesLog2) {
  using T = Item<Key>;
  constexpr unsigned kMostRows = kTeamSelectThreads / kLeastTeamSelectLanes;
  __shared__ T laneBests[kTeamSelectThreads];
  __shared__ T cuts[kMostRows];
  __shared__ uint32_t counts[kMostRows];

  const unsigned lanes = 1U << lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned team = threadIdx.x >> lanesLog2;
  const unsigned teams = kTeamSelectThreads >> lanesLog2;
  // Only the k lanes whose best passes can add to the list. The odd size spreads lists over banks.
  T* const passed = reinterpret_cast<T*>(vendor::launchShared()) + team * (writer.keep * kPer + 1);

  const size_t firstRow = launch.block() * teams;
  const size_t row = lesser(firstRow + team, reader.rows - 1);
  // Neighbours go to different lanes, and the turn keeps a periodic row from filling one lane.
  T items[kPer];
  reader.read(items, row, reader.width,
              [&](unsigned i) { return i * lanes + ((lane + 5 * i) & (lanes - 1)); });
  T best = items[0];
#pragma unroll
  for (unsigned i = 1; i < kPer; ++i) best = pick(items[i] < best, items[i], best);
  laneBests[threadIdx.x] = best;
  __syncthreads();

  if (countBefore(best, laneBests + team * lanes, lanes) == writer.keep - 1) {
    cuts[team] = best;
    counts[team] = 0;
  }
  __syncthreads();

  const T cut = cuts[team];
  if (!(cut < best)) {
    uint32_t passing = 0;
#pragma unroll
    for (const T& item : items) passing += cut < item ? 0 : 1;
    T* next = passed + atomicAdd(&counts[team], passing);
#pragma unroll
    for (const T& item : items) {
      if (!(cut < item)) *next++ = item;
    }
  }
  __syncthreads();

  const uint32_t count = firstRow + team < reader.rows ? counts[team] : 0;
  for (uint32_t slot = lane; slot < count; slot += lanes) {
    const uint32_t rank = countBefore(passed[slot], passed, count);
    if (rank < writer.keep) writer.write(row, rank, passed[slot]);
  }
}

template <class Key>
Task teamSelectOf(const Ordering& job, const TeamSelectPlan& plan) {
  const auto kernel = plan.perLane == 4   ? teamSelectKernel<Key, 4>
                      : plan.perLane == 8 ? teamSelectKernel<Key, 8>
                                          : teamSelectKernel<Key, kMostTeamSelectPerLane>;
  const size_t teams = kTeamSelectThreads / plan.lanes;
  const Grid grid{ceilDiv(job.input.count, teams), kTeamSelectThreads,
                  teams * (job.keep * plan.perLane + 1) * sizeof(Item<Key>)};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, grid, RowReader<Key>::of(job), RowWriter<Key>::of(job),
                         std::countr_zero(plan.lanes));
          }};
}

}  // namespace

Task teamSelect(const Ordering& job, const TeamSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return teamSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
