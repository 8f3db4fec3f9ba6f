// sort, argsort and sortPairs, of rows and of segments.
#include "ops/sort.h"

#include "gpu/ops/dispatch/dispatch.h"
#include "gpu/ops/ragged/algorithms.h"

namespace hipsort::gpu {

Task prepare(const ArgSort& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
  job.indices = op.indices;
  return preparePartialSort(job, target);
}

Task prepare(const Sort& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Signed, op.input.width};
  job.keys = op.values;
  return preparePartialSort(job, target);
}

Task prepare(const SortPairs& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
  job.keys = op.sortedKeys;
  job.sortedPayload = op.sortedPayload;
  job.payload = op.payload;
  job.payloadBytes = op.payloadBytes;
  return preparePartialSort(job, target);
}

Task prepare(const RaggedSort& op, const Target& target) { return raggedSort(op, target.hardware); }

}  // namespace hipsort::gpu
