// The range, mean and variance of a whole row, for a request whose first filter is top-n-sigma.
// Several blocks share that work, which the row's FilterChain would do in one block.
#pragma once

#include "gpu/ops/sampling/row_reader.h"
#include "gpu/planner/plan.h"
#include "sampling/filter_chain.h"

namespace hipsort::gpu {

// Of the logits above -Infinity.
struct RowMoments {
  uint32_t count;
  Range<uint32_t> keys;  // By keyOf.
  uint64_t depths;       // The sum of the depthsOf() terms, which gives the mean.
  uint64_t deviations;   // The sum of the deviationsOf() terms, which gives the variance.

  HIPSORT_DEVICE float peak() const { return logitOfKey(keys.least); }
  HIPSORT_DEVICE KeptExtent extent() const { return {count, logitOfKey(keys.most)}; }
  // Otherwise the chain doesn't start from all of these logits.
  HIPSORT_DEVICE bool areFinite() const { return count > 0 && peak() < -kNeverDrawn; }
};

struct PartialMoments {
  RowMoments* parts;  // [row][perRow]
  uint32_t perRow;    // At most a subgroup's lanes.

  static uint32_t perRowFor(const Rows& rows, const Hardware& hardware);

  // A whole subgroup calls it.
  HIPSORT_DEVICE RowMoments ofRow(size_t row) const {
    const unsigned lane = threadIdx.x % kSubgroupLanes;
    RowMoments own{0, {~0U, 0}, 0, 0};
    if (lane < perRow) own = parts[row * perRow + lane];
    return {subgroupSum(own.count),
            {subgroupMin(own.keys.least), ~subgroupMin(~own.keys.most)},
            subgroupSum(own.depths),
            subgroupSum(own.deviations)};
  }
};

}  // namespace hipsort::gpu
