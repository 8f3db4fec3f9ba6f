#include "gpu/ops/dispatch/dispatch.h"

#include "gpu/ops/select/algorithms.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/runtime/forced_names.h"

namespace hipsort::gpu {
namespace {

Task dispatch(Algorithm algorithm, const PartialSort& job, const Target& target);

// Follows a select that leaves its winners in index order with a sort, if the job wants one.
Task thenSortWinners(Task selection, PartialSort job, const Target& target) {
  if (!job.sorted) return selection;
  job.preselected = true;
  return inSequence(std::move(selection),
                    dispatch(chooseSort(job.problem(), target.hardware), job, target));
}

Task dispatch(Algorithm algorithm, const PartialSort& job, const Target& target) {
  const Problem problem = job.problem();
  const Hardware& hardware = target.hardware;
  switch (algorithm) {
    case Algorithm::LaneSelect:
      return laneSelect(job, planLaneSelect(problem, hardware));
    case Algorithm::RadixSelect:
    case Algorithm::TreeSelect: {
      const TreeSelectPlan plan = planTreeSelect(problem, algorithm, hardware);
      if (plan.finish != Finish::Unordered) return treeSelect(job, plan);
      return thenSortWinners(treeSelect(job, plan), job, target);
    }
    case Algorithm::SampleSelect:
      return thenSortWinners(sampleSelect(job, planSampleSelect(problem, hardware)), job, target);
    case Algorithm::BlockSort:
      return blockSort(job, planBlockSort(problem, hardware));
    case Algorithm::SampleSort:
      return sampleSort(job, planSampleSort(problem, hardware)).always();
    case Algorithm::RadixSort:
      if (problem.keyBytes == 8 && job.isArgsort() && !hardware.vendorSortsOnly) {
        return wideArgsort(job, target);
      }
      break;
    case Algorithm::SegmentedSort:
      break;
  }
  return radixSort(job, planRadixSort(problem, algorithm), target.context);
}

Task unluckySampleSort(const PartialSort& job, const Hardware& hardware) {
  forcedAlgorithm("sampleSort", job.problem());  // Throws if the job is not one for a sample sort.
  SampleSortPlan plan = planSampleSort(job.problem(), hardware);
  for (BucketLevelPlan& level : plan.levels) level.samplesPerBucket = 1;
  return sampleSort(job, plan).always();
}

}  // namespace

Task preparePartialSort(PartialSort job, const Target& target) {
  job.recorded = target.recorded;
  if (target.forcedAlgorithm == kUnluckySampleSortName)
    return unluckySampleSort(job, target.hardware);
  const Algorithm algorithm = target.forcedAlgorithm.empty()
                                  ? chooseAlgorithm(job.problem(), target.hardware)
                                  : forcedAlgorithm(target.forcedAlgorithm, job.problem());
  Task task = dispatch(algorithm, job, target);
  // Lane select leaves masked elements out by itself.
  if (job.mask.words == nullptr || algorithm == Algorithm::LaneSelect) return task;
  return inSequence(std::move(task), repairMaskedResults(job));
}

}  // namespace hipsort::gpu
