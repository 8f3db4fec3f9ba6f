#include "gpu/ops/dispatch/dispatch.h"

#include "gpu/ops/sort/algorithms.h"

namespace hipsort::gpu {
namespace {

Task prepareSort(const Choice& choice) {
  const auto& [job, context, hardware, algorithm] = choice;
  switch (algorithm) {
    case Algorithm::BlockSort:
      return blockSort(job, planBlockSort(job.problem(), hardware));
    case Algorithm::SampleSort:
      return sampleSort(job, planSampleSort(job.problem(), hardware));
    default:
      if (algorithm == Algorithm::RadixSort && bytesOf(job.input.dtype) == 8 && job.isArgsort()) {
        return wideArgsort(job, context);
      }
      return radixSort(job, planRadixSort(job.problem(), algorithm), context);
  }
}

}  // namespace

Choice Choice::of(PartialSort job, const Target& target) {
  job.recorded = target.recorded;
  return {job, target.context, target.hardware,
          target.forcedAlgorithm.empty() ? chooseAlgorithm(job.problem(), target.hardware)
                                         : forcedAlgorithm(target.forcedAlgorithm, job.problem())};
}

Task Choice::task() const {
  const auto thenSort = [&](Task selection) {
    if (!job.sorted) return selection;
    Choice winners = *this;
    winners.job.preselected = true;
    winners.algorithm = chooseSort(winners.job.problem(), hardware);
    return inSequence(std::move(selection), prepareSort(winners));
  };
  if (algorithm == Algorithm::LaneSelect)
    return laneSelect(job, planLaneSelect(job.problem(), hardware));
  if (algorithm == Algorithm::CutoffSelect)
    return cutoffSelect(job, planCutoffSelect(job.problem()));
  if (algorithm == Algorithm::SampleSelect)
    return thenSort(sampleSelect(job, planSampleSelect(job.problem(), hardware)));
  if (algorithm != Algorithm::RadixSelect && algorithm != Algorithm::TreeSelect) {
    return prepareSort(*this);
  }
  const TreeSelectPlan plan = planTreeSelect(job.problem(), algorithm, hardware);
  return plan.finish == Finish::Unordered ? thenSort(treeSelect(job, plan)) : treeSelect(job, plan);
}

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

}  // namespace hipsort::gpu
