#include "gpu/row_operations.h"

#include "gpu/algorithms.h"

namespace hipsort::gpu {
namespace {

Task prepareSort(const Ordering& job, Algorithm algorithm, const Target& target) {
  const Problem problem = job.problem();
  switch (algorithm) {
    case Algorithm::BlockSort:
      return blockSort(job, planBlockSort(problem, target.hardware));
    case Algorithm::SampleSort:
      return sampleSort(job, planSampleSort(problem, target.hardware));
    default:
      return radixSort(job, planRadixSort(problem, algorithm), target.context);
  }
}

}  // namespace

Task prepareOrdering(Ordering job, const Target& target) {
  job.recorded = target.recorded;
  const Problem problem = job.problem();
  const Algorithm algorithm = target.forcedAlgorithm.empty()
                                  ? chooseAlgorithm(problem, target.hardware)
                                  : forcedAlgorithm(target.forcedAlgorithm, problem);
  if (algorithm == Algorithm::LaneSelect) return laneSelect(job);
  if (algorithm == Algorithm::TeamSelect) return teamSelect(job, planTeamSelect(problem));
  if (algorithm != Algorithm::RowSelect && algorithm != Algorithm::TreeSelect) {
    return prepareSort(job, algorithm, target);
  }
  const TreeSelectPlan plan = planTreeSelect(problem, algorithm, target.hardware);
  Task selection = treeSelect(job, plan);
  if (plan.finish != Finish::Unordered || !job.sorted) return selection;
  Ordering winners = job;
  winners.preselected = true;
  const Algorithm sort = chooseSort(winners.problem(), target.hardware);
  return inSequence(std::move(selection), prepareSort(winners, sort, target));
}

namespace {

struct Prepare {
  const Target& target;

  Task operator()(const TopK& op) const { return prepareOrdering(Ordering::of(op), target); }

  Task operator()(const ArgSort& op) const {
    Ordering job{op.input, op.order, Zeros::Equal, op.input.width};
    job.indices = op.indices;
    return prepareOrdering(job, target);
  }

  Task operator()(const Sort& op) const {
    Ordering job{op.input, op.order, Zeros::Signed, op.input.width};
    job.keys = op.values;
    return prepareOrdering(job, target);
  }

  Task operator()(const SortPairs& op) const {
    Ordering job{op.input, op.order, Zeros::Equal, op.input.width};
    job.keys = op.sortedKeys;
    job.sortedPayload = op.sortedPayload;
    job.payload = op.payload;
    job.payloadBytes = op.payloadBytes;
    return prepareOrdering(job, target);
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
