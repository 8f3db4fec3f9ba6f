// sort, argsort and sortPairs, of rows and of segments.
#include "ops/sort.h"

#include "gpu/ops/dispatch/dispatch.h"
#include "gpu/ops/dispatch/whole_sort.h"
#include "gpu/ops/ragged/algorithms.h"
#include "gpu/ops/sort/tally/tally.h"
#include "gpu/runtime/forced_names.h"

namespace hipsort::gpu {
namespace {

// The less likely a narrow range is, the larger the job that repays a look for it.
Crossover rangeCrossover(DType dtype, const Marking& marking) {
  if (dtype == DType::Float32 && marking.heads == nullptr) return "rangeSortOfFloat32";
  if (dtype == DType::Float32 || dtype == DType::Float64) return "rangeSortOfFloats";
  return "rangeSort";
}

}  // namespace

bool examinesKeys(const PartialSort& job, const Target& target, Crossover crossover) {
  Problem problem = job.problem();
  problem.recorded = target.recorded;
  const Hardware& hardware = target.hardware;
  if (!target.forcedAlgorithm.empty()) {
    return target.forcedAlgorithm == kRangeSortName && canRun(Algorithm::SampleSort, problem);
  }
  if (!hardware.reachesPerUnit(crossover, problem.rows * problem.width) ||
      (problem.rows > 1 && !hardware.reachesPerUnit("rangeSortOfRows", problem.width))) {
    return false;
  }
  // The vendor's sorts can't be skipped. Where they are the fastest for any keys of this shape,
  // they get all of them.
  problem.needsIndices = true;
  problem.keyBytes = std::max(problem.keyBytes, sizeof(uint32_t));
  return chooseSort(problem, hardware) == Algorithm::SampleSort;
}

bool allowsTally(const Rows& input, const Target& target) {
  if (input.count > 1) return false;
  return target.forcedAlgorithm.empty() ? !target.hardware.vendorSortsOnly
                                        : target.forcedAlgorithm == kRangeSortName;
}

bool choosesHistogram(const Rows& input, const Target& target) {
  return allowsTally(input, target) &&
         (!target.forcedAlgorithm.empty() || target.hardware.reaches("histogram", input.width));
}

SkippableTask wholeSort(PartialSort job, const Target& target, const Marking& marking) {
  job.recorded = target.recorded;
  const Problem problem = job.problem();
  const Hardware& hardware = target.hardware;
  // A second radix pass would gather payloads from all rows at once, which no cache holds. The
  // sample sort takes one row after another.
  const bool gathersWidely = job.payload != nullptr && problem.rows > 1 && problem.keyBytes == 2 &&
                             target.forcedAlgorithm.empty();
  if (gathersWidely || !examinesKeys(job, target, rangeCrossover(job.input.dtype, marking))) {
    // A tally of one row needs a sort that it can skip.
    const bool mayBeTallied = problem.rows == 1 && (examinesKeys(job, target, "tallyForRuns") ||
                                                    examinesKeys(job, target, "tallyForSort"));
    const SkippableTask sort = mayBeTallied
                                   ? sampleSort(job, planSampleSort(problem, hardware))
                                   : SkippableTask::ignoringSkip(preparePartialSort(job, target));
    return {sort.scratchBytes, [=](Queue& queue, std::byte* scratch, const uint32_t* skip) {
              sort.enqueue(queue, scratch, skip);
              if (marking.heads != nullptr) marking.enqueue(queue, skip);
            }};
  }
  if (problem.keyBytes <= 2) return rangeSort(job, 2, {}, hardware, marking);
  // Without indices, the planner may prefer the vendor's radix sort. Four passes are as fast as
  // that.
  if (problem.keyBytes == 4 && !problem.needsIndices &&
      chooseSort(problem, hardware) != Algorithm::SampleSort) {
    return rangeSort(job, 4, {}, hardware, marking);
  }
  // With more passes than these, the sample sort is as fast.
  return rangeSort(job, problem.keyBytes == 8 ? 3 : 2,
                   sampleSort(job, planSampleSort(problem, hardware)), hardware, marking);
}

Task prepare(const ArgSort& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
  job.indices = op.indices;
  return wholeSort(job, target).always();
}

Task prepare(const Sort& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Signed, op.input.width};
  job.keys = op.values;
  const SkippableTask sort = wholeSort(job, target);
  const bool tallies = bytesOf(op.input.dtype) <= 2
                           ? choosesHistogram(op.input, target)
                           : op.input.count == 1 && examinesKeys(job, target, "tallyForSort");
  return tallies ? sortByTally(job, sort, target.hardware) : sort.always();
}

Task prepare(const SortPairs& op, const Target& target) {
  PartialSort job{op.input, op.order, Zeros::Equal, op.input.width};
  job.keys = op.sortedKeys;
  job.sortedPayload = op.sortedPayload;
  job.payload = op.payload;
  job.payloadBytes = op.payloadBytes;
  return wholeSort(job, target).always();
}

Task prepare(const RaggedSort& op, const Target& target) { return raggedSort(op, target.hardware); }

}  // namespace hipsort::gpu
