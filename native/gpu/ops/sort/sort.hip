#include "gpu/ops/sort/choice.h"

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
  if (algorithm == Algorithm::LaneSelect) return laneSelect(job);
  if (algorithm == Algorithm::CutoffSelect) return cutoffSelect(job, planCutoffSelect(job.problem()));
  if (algorithm != Algorithm::RadixSelect && algorithm != Algorithm::TreeSelect) {
    return prepareSort(*this);
  }
  const TreeSelectPlan plan = planTreeSelect(job.problem(), algorithm, hardware);
  Task selection = treeSelect(job, plan);
  if (plan.finish != Finish::Unordered || !job.sorted) return selection;
  Choice winners = *this;
  winners.job.preselected = true;
  winners.algorithm = chooseSort(winners.job.problem(), hardware);
  return inSequence(std::move(selection), prepareSort(winners));
}

namespace {

struct Prepare {
  const Target& target;

  Task operator()(const TopK& op) const { return preparePartialSort(PartialSort::of(op), target); }

  Task operator()(const ArgSort& op) const {
    PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
    job.indices = op.indices;
    return preparePartialSort(job, target);
  }

  Task operator()(const Sort& op) const {
    PartialSort job{op.input, op.order, Zeros::Signed, op.input.width};
    job.keys = op.values;
    return preparePartialSort(job, target);
  }

  Task operator()(const SortPairs& op) const {
    PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
    job.keys = op.sortedKeys;
    job.sortedPayload = op.sortedPayload;
    job.payload = op.payload;
    job.payloadBytes = op.payloadBytes;
    return preparePartialSort(job, target);
  }

  Task operator()(const Gather& op) const { return gather(op); }
  Task operator()(const ReadOnce& op) const { return readOnce(op); }
  Task operator()(const VendorSort& op) const { return vendorSort(op, target.context); }
};

}  // namespace

Task prepareFamily(const RowOperation& operation, const Target& target) {
  return std::visit(Prepare{target}, operation);
}

}  // namespace hipsort::gpu
