// A few lanes of a wave select a short row's best keys, with sorting networks in registers.
//
// The k best keys lie in the k vectors whose own best keys come first. So a first pass ranks the
// vectors, which takes little more than reading them, and a second ranks the keys of the k best.
// The work is the same whatever the data.
#pragma once

#include "gpu/block/row_mask.h"
#include "gpu/block/running_topk.h"
#include "gpu/block/vector_order.h"
#include "gpu/planner/plan.h"

namespace hipsort::gpu {

// The indices of a row's best keys, in order, in shared memory.
template <unsigned kKept>
struct alignas(2 * kKept) LaneWinners {
  uint16_t indices[kKept];

  // False where the row had too few keys.
  HIPSORT_DEVICE bool has(unsigned rank) const { return indices[rank] < kWidestLaneSelect; }
};

// One lane's part in selecting from a row, which may be empty.
template <class Key, unsigned kKept>
class LaneSelect {
 public:
  HIPSORT_DEVICE LaneSelect(AlignedRow<Key> row, const VectorOrder<Key>& order, RowMask mask)
      : row_(row),
        order_(order),
        mask_(mask),
        vectors_(row.end > row.begin ? ceilDiv(row.end, kElements) : 0) {}

  // The whole block calls it, and then sees the winners of all its rows.
  HIPSORT_DEVICE void select(const LaneSelectPlan& plan, uint32_t k,
                             LaneWinners<kKept>& winners) const {
    if (plan.ranksVectors) rankVectors(plan.lanes(), winners);
    rankKeys(plan, k, winners);
  }

 private:
  using T = RegisterItem<Key>;
  static constexpr unsigned kBatch = kLaneSelectBatch;
  static constexpr unsigned kElements = Vector<Key>::kElements;

  // Leaves the numbers of the vectors with the best keys in `winners`.
  HIPSORT_DEVICE void rankVectors(unsigned lanes, LaneWinners<kKept>& winners) const {
    RunningTopK<T, kKept> best;
#pragma unroll 1
    for (uint32_t first = threadIdx.x & (lanes - 1); first < vectors_; first += kBatch * lanes) {
      T batch[kBatch];
      readVectors(batch, first, lanes);
      best.offer(batch);
    }
    best.unite(lanes);
    publish(best, lanes, 0, winners);
  }

  // Ranks the keys of the k vectors that rankVectors left in `winners`, or else the whole row's.
  HIPSORT_DEVICE void rankKeys(const LaneSelectPlan& plan, uint32_t k,
                               LaneWinners<kKept>& winners) const {
    const unsigned lanes = plan.lanes();
    const uint32_t batches = ceilDiv((plan.ranksVectors ? k : vectors_) * kElements, kBatch);
    const uint32_t end = vectors_ > 0 ? batches : 0;
    RunningTopK<T, kKept> best;
#pragma unroll 1
    for (uint32_t number = threadIdx.x & (lanes - 1); number < end; number += lanes) {
      T batch[kBatch];
      readKeys(batch, number, plan.ranksVectors ? winners.indices : nullptr);
      best.offer(batch);
    }
    // The count of lanes must be the same for all rows of the subgroup.
    best.unite(plan.ranksVectors ? lesser(lanes, batches) : lanes);
    publish(best, lanes, row_.begin, winners);
  }

  static HIPSORT_DEVICE void publish(const RunningTopK<T, kKept>& best, unsigned lanes,
                                     uint32_t origin, LaneWinners<kKept>& winners) {
    if ((threadIdx.x & (lanes - 1)) == 0) {
#pragma unroll
      for (unsigned i = 0; i < kKept; ++i) {
        winners.indices[i] = static_cast<uint16_t>(best[i].index() - origin);
      }
    }
    __syncthreads();
  }

  // The best key of every `step`th vector from `first` on, with the vector's number.
  HIPSORT_DEVICE void readVectors(T (&batch)[kBatch], uint32_t first, uint32_t step) const {
    Vector<Key> vectors[kBatch];
#pragma unroll
    for (unsigned i = 0; i < kBatch; ++i) vectors[i] = load(first + i * step);
    uint32_t empty = 0;
    if (!isWhole(first) || !isWhole(first + (kBatch - 1) * step)) {
#pragma unroll
      for (unsigned i = 0; i < kBatch; ++i) {
        if (isWhole(first + i * step)) continue;
        const uint32_t valid = validIn(first + i * step);
        if (valid == 0) {
          empty |= 1U << i;
        } else {
          vectors[i] = order_.masked(vectors[i], valid);
        }
      }
    }
#pragma unroll
    for (unsigned i = 0; i < kBatch; ++i) {
      batch[i] = T::of(order_.least(vectors[i]), first + i * step);
    }
    if (empty != 0) keepOnly(batch, ~empty);
  }

  // One batch of the keys of the vectors on a list, or without one of the row.
  HIPSORT_DEVICE void readKeys(T (&batch)[kBatch], uint32_t number, const uint16_t* list) const {
    // A batch is some whole vectors, or half a vector of bytes.
    constexpr unsigned kVectors = ceilDiv(kBatch, kElements);
    constexpr unsigned kEach = kBatch / kVectors;
    const unsigned skipped = number * kBatch % kElements;
    uint32_t numbers[kVectors];
    Vector<Key> vectors[kVectors];
    bool areWhole = true;
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) {
      const uint32_t entry = number * kBatch / kElements + i;
      numbers[i] = list == nullptr ? entry : i < kKept ? list[entry] : vectors_;
      vectors[i] = load(numbers[i]);
      areWhole &= isWhole(numbers[i]);
    }
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) {
      if (skipped != 0) vectors[i] = {{vectors[i].word(2), vectors[i].word(3), 0, 0}};
      Word<Key> keys[kElements];
      order_.encode(vectors[i], keys);
#pragma unroll
      for (unsigned j = 0; j < kEach; ++j) {
        batch[i * kEach + j] = T::of(keys[j], numbers[i] * kElements + skipped + j);
      }
    }
    if (areWhole) return;
    uint32_t valid = 0;
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) valid |= validIn(numbers[i]) >> skipped << i * kEach;
    keepOnly(batch, valid);
  }

  static HIPSORT_DEVICE void keepOnly(T (&batch)[kBatch], uint32_t valid) {
#pragma unroll
    for (unsigned i = 0; i < kBatch; ++i)
      batch[i] = pick((valid >> i & 1) != 0, batch[i], T::last());
  }

  // Unconditional, so that many are in flight together.
  HIPSORT_DEVICE Vector<Key> load(uint32_t number) const {
    return row_.load(lesser(number, vectors_ - 1));
  }

  HIPSORT_DEVICE bool isWhole(uint32_t number) const {
    return !mask_.any() && number < row_.end / kElements && (number > 0 || row_.begin == 0);
  }

  // A bit for each key of a vector that counts.
  HIPSORT_DEVICE uint32_t validIn(uint32_t number) const {
    if (number >= vectors_) return 0;
    const uint32_t first = number * kElements;
    const uint32_t inside = (1U << lesser(row_.end - first, uint32_t{kElements})) - 1;
    const uint32_t allowed = mask_.any() ? mask_.bitsFrom(first) : ~0U;
    return (number == 0 ? inside >> row_.begin << row_.begin : inside) & allowed;
  }

  AlignedRow<Key> row_;
  VectorOrder<Key> order_;
  RowMask mask_;
  uint32_t vectors_;
};

}  // namespace hipsort::gpu
