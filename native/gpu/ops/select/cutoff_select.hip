// Top-k of narrow rows, several to a block. Each lane of a row holds a few items. The k-th best of
// the lanes' best items is a cutoff that little more than k pass, and those are ranked by
// counting.
#include <bit>

#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/select/algorithms.h"

namespace hipsort::gpu {
namespace {

// One lane's part in selecting from a row. The whole block calls each member, in this order.
template <class Key, unsigned kPer>
class CutoffSelect {
  using T = Item<Key>;
  static constexpr unsigned kMostRows = kCutoffSelectThreads / kLeastCutoffSelectLanes;

 public:
  struct Shared {
    T laneBests[kCutoffSelectThreads];
    T cutoffs[kMostRows];
    uint32_t counts[kMostRows];
  };

  HIPSORT_DEVICE CutoffSelect(Shared& shared, unsigned lanesLog2, uint32_t k)
      : shared_(shared),
        k_(k),
        lanes_(1U << lanesLog2),
        lane_(threadIdx.x & (lanes_ - 1)),
        team_(threadIdx.x >> lanesLog2),
        // Only the k lanes whose best passes add to a list. The odd size spreads lists over banks.
        candidates_(reinterpret_cast<T*>(vendor::launchShared()) + team_ * (k * kPer + 1)) {}

  HIPSORT_DEVICE void load(const ItemReader<Key>& reader, size_t row) {
    // Neighbours go to different lanes, and the rotation keeps a periodic row from filling one.
    reader.read(items_, row, reader.width,
                [&](unsigned i) { return i * lanes_ + ((lane_ + 5 * i) & (lanes_ - 1)); });
    best_ = items_[0];
#pragma unroll
    for (unsigned i = 1; i < kPer; ++i) best_ = pick(items_[i] < best_, items_[i], best_);
  }

  HIPSORT_DEVICE T findCutoff() {
    shared_.laneBests[threadIdx.x] = best_;
    __syncthreads();
    if (countBefore(best_, shared_.laneBests + team_ * lanes_, lanes_) == k_ - 1) {
      shared_.cutoffs[team_] = best_;
      shared_.counts[team_] = 0;
    }
    __syncthreads();
    return shared_.cutoffs[team_];
  }

  HIPSORT_DEVICE void listCandidates(T cutoff) {
    if (!(cutoff < best_)) {
      uint32_t passing = 0;
#pragma unroll
      for (const T& item : items_) passing += cutoff < item ? 0 : 1;
      T* next = candidates_ + atomicAdd(&shared_.counts[team_], passing);
#pragma unroll
      for (const T& item : items_) {
        if (!(cutoff < item)) *next++ = item;
      }
    }
    __syncthreads();
  }

  // This has no barrier, so lanes without a row may skip it.
  HIPSORT_DEVICE void rankAndWrite(const ItemWriter<Key>& writer, size_t row) const {
    const uint32_t count = shared_.counts[team_];
    for (uint32_t slot = lane_; slot < count; slot += lanes_) {
      const uint32_t rank = countBefore(candidates_[slot], candidates_, count);
      if (rank < k_) writer.write(row, rank, candidates_[slot]);
    }
  }

 private:
  Shared& shared_;
  uint32_t k_;
  unsigned lanes_;
  unsigned lane_;
  unsigned team_;  // Which of the block's rows this lane works on.
  T* candidates_;
  T items_[kPer];
  T best_;
};

template <class Key, unsigned kPer>
__global__ void __launch_bounds__(kCutoffSelectThreads)
    cutoffSelectKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                       unsigned lanesLog2) {
  __shared__ typename CutoffSelect<Key, kPer>::Shared shared;
  const size_t row =
      launch.block() * (kCutoffSelectThreads >> lanesLog2) + (threadIdx.x >> lanesLog2);
  CutoffSelect<Key, kPer> select(shared, lanesLog2, writer.k);
  select.load(reader, lesser(row, reader.rows - 1));
  select.listCandidates(select.findCutoff());
  if (row < reader.rows) select.rankAndWrite(writer, row);
}

template <class Key>
Task cutoffSelectOf(const PartialSort& job, const CutoffSelectPlan& plan) {
  const auto kernel = plan.perLane == 4   ? cutoffSelectKernel<Key, 4>
                      : plan.perLane == 8 ? cutoffSelectKernel<Key, 8>
                                          : cutoffSelectKernel<Key, kMostCutoffSelectPerLane>;
  const size_t rowsPerBlock = kCutoffSelectThreads / plan.lanes;
  const Grid grid{ceilDiv(job.input.count, rowsPerBlock), kCutoffSelectThreads,
                  rowsPerBlock * (job.k * plan.perLane + 1) * sizeof(Item<Key>)};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launch(kernel, grid, ItemReader<Key>::of(job), ItemWriter<Key>::of(job),
                         std::countr_zero(plan.lanes));
          }};
}

}  // namespace

Task cutoffSelect(const PartialSort& job, const CutoffSelectPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype),
                      [&](auto key) { return cutoffSelectOf<decltype(key)>(job, plan); });
}

}  // namespace hipsort::gpu
