// Picks the algorithm whose estimated time is least.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "gpu/plan.h"
#include "gpu/tuning.h"

namespace hipsort::gpu {

Algorithm chooseSort(const Problem& problem, const Hardware& hardware) {
  if (canRun(Algorithm::BlockSort, problem)) return Algorithm::BlockSort;
  if (canRun(Algorithm::SampleSort, problem)) return Algorithm::SampleSort;
  return problem.rows >= hardware.computeUnits ? Algorithm::SegmentedSort : Algorithm::RadixSort;
}

Algorithm chooseAlgorithm(const Problem& problem, const Hardware& hardware) {
  if (canRun(Algorithm::TeamSelect, problem)) return Algorithm::TeamSelect;
  if (problem.keep * 2 > problem.width || problem.width < 256) return chooseSort(problem, hardware);
  if (problem.width > 16384 && canRun(Algorithm::TreeSelect, problem)) return Algorithm::TreeSelect;
  return problem.width < 200000 ? Algorithm::RowSelect : chooseSort(problem, hardware);
}

Algorithm forcedAlgorithm(std::string_view name, const Problem& problem) {
  const auto* found = std::ranges::find(kAlgorithmNames, name);
  if (found == kAlgorithmNames.end()) {
    fail(ErrorCode::InvalidArgValue, "a GPU has no algorithm named '", name, "'");
  }
  const auto algorithm = static_cast<Algorithm>(found - kAlgorithmNames.begin());
  if (!canRun(algorithm, problem)) {
    fail(ErrorCode::OutOfRange, name, " can't keep ", problem.keep, " of a row of ", problem.width);
  }
  return algorithm;
}

}  // namespace hipsort::gpu
