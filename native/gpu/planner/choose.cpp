// Picks the algorithm whose estimated time is least.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "common/error.h"
#include "gpu/planner/plan.h"
#include "gpu/planner/sample_select.h"
#include "gpu/planner/tuning.h"

namespace hipsort::gpu {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kLeastKeys = 64 * kThreadTileKeys;  // The smallest block costs this much anyway.
constexpr double kLeastSampledKeys = 6000;

// Estimates, in nanoseconds, for one problem on one device.
class Estimator {
 public:
  Estimator(const Problem& problem, const Hardware& hardware, const Costs& costs)
      : costs_(costs),
        problem_(problem),
        hardware_(hardware),
        rows_(static_cast<double>(problem.rows)),
        width_(static_cast<double>(problem.width)),
        k_(static_cast<double>(problem.k)),
        rowBytes_(width_ * static_cast<double>(problem.keyBytes)) {}

  Algorithm fastest(std::initializer_list<Algorithm> algorithms) const {
    Algorithm best = Algorithm::RadixSort;
    double least = kNever;
    for (const Algorithm algorithm : algorithms) {
      const double time = canRun(algorithm, problem_) ? estimate(algorithm) : kNever;
      if (time < least) {
        least = time;
        best = algorithm;
      }
    }
    return best;
  }

  double estimate(Algorithm algorithm) const {
    switch (algorithm) {
      case Algorithm::LaneSelect: {
        const LaneSelectWork work = laneSelectWork(problem_, planLaneSelect(problem_, hardware_));
        return time(CostOf::LaneSelect, work.latency, rows_ * work.occupancy / work.latency);
      }
      case Algorithm::RadixSelect:
      case Algorithm::TreeSelect:
        return selectTime(planTreeSelect(problem_, algorithm, hardware_));
      case Algorithm::SampleSelect:
        return selectTime(planSampleSelect(problem_, hardware_));
      case Algorithm::BlockSort:
        return sortTime(planBlockSort(problem_, hardware_));
      case Algorithm::SampleSort:
        return sortTime(planSampleSort(problem_, hardware_));
      case Algorithm::RadixSort: {
        const double items = width_ * (problem_.needsIndices ? 1 : tuning::kKeysOnlyFactor);
        return rows_ * (time(CostOf::AroundRadixPasses, 0, 0) +
                        static_cast<double>(problem_.keyBytes) * time(CostOf::RadixPass, items, 1));
      }
      case Algorithm::SegmentedSort:
        break;
    }
    return time(CostOf::SegmentedSort, rowBytes_, rows_);
  }

 private:
  double time(CostOf step, double workPerRow, double rows) const {
    const Cost& cost = costs_[static_cast<size_t>(step)];
    return cost.fixed +
           workPerRow * (cost.latency + cost.occupancy * rows / hardware_.computeUnits);
  }

  double keyTime(CostOf step, double keysPerRow) const {
    return time(step, keysPerRow * (problem_.keyBytes == 8 ? tuning::kWidestKeyFactor : 1), rows_);
  }

  double selectTime(const TreeSelectPlan& plan) const {
    double keys = plan.levels > 0 ? plan.groups[plan.levels - 1] : width_;
    // Each sweep of a search reads again what doesn't fit the block's registers.
    double total = keyTime(CostOf::ReadAgain, std::max(keys - plan.threads * kThreadTileKeys, 0.0));
    for (unsigned level = 0; level < plan.levels; ++level) {
      total += time(CostOf::TreeLevel, level == 0 ? rowBytes_ : 0, rows_);
      keys += k_ * plan.groupKeys[level];
    }
    total += keyTime(CostOf::RadixSelect, std::max(keys, kLeastKeys));
    if (plan.finish == Finish::Count) return total + keyTime(CostOf::CountFinish, k_);
    if (plan.finish == Finish::Merge) return total + keyTime(CostOf::MergeFinish, k_);
    return total + keyTime(CostOf::WriteWinners, k_) + winnersSortTime();
  }

  double selectTime(const SampleSelectPlan& plan) const {
    const bool filters = problem_.width > plan.capacity;
    const double keys = filters ? static_cast<double>(likelyCandidates(problem_)) : width_;
    const double total =
        keyTime(CostOf::SelectCandidates, std::max(keys + k_, kLeastKeys)) + winnersSortTime();
    if (!filters) return total;
    // A narrower key takes nearly as long to test.
    const double bytes = width_ * std::max<double>(static_cast<double>(problem_.keyBytes), 3);
    return total + time(plan.parts > 1 ? CostOf::FilterInParts : CostOf::Filter, bytes, rows_);
  }

  double sortTime(const BlockSortPlan& plan) const {
    const double factor = problem_.keyBytes == 8 ? tuning::kWidestBlockSortFactor : 1;
    if (plan.perThread == 1) return time(CostOf::RankSort, (width_ + 8) * width_ * factor, rows_);
    if (plan.distributes) return time(CostOf::DistributionSort, (width_ + 12 + k_) * factor, rows_);
    const double rounds = std::ceil(std::log2(plan.threadsPerRow)) + 2;
    const double moves = plan.threadsPerRow * plan.perThread * rounds + 2 * k_;
    return time(CostOf::MergeSort, moves * factor, rows_);
  }

  double sortTime(const SampleSortPlan& plan) const {
    const double factor = problem_.keyBytes == 8 ? tuning::kWidestItemFactor : 1;
    const double samples = plan.levels[0].sampleThreads * kFewPerThread;
    // Half its work is to sort buckets, and top-k skips those that it doesn't keep. A narrow row
    // still takes whole blocks.
    const double keys = (std::max(width_, kLeastSampledKeys) + k_) / 2;
    double total =
        keyTime(CostOf::Splitters, samples) + time(CostOf::SampleSort, keys * factor, rows_);
    if (plan.levelCount > 1) total += time(CostOf::SecondBucketLevel, width_ * factor, rows_);
    // The longest rows are split so many ways that their fragments are short.
    if (problem_.width > tuning::kLongRowWidth) total += keyTime(CostOf::LongRowBuckets, width_);
    return total;
  }

  double winnersSortTime() const {
    if (!problem_.sorted) return 0;
    Problem winners = problem_;
    winners.width = winners.k;
    return Estimator(winners, hardware_, costs_).estimate(chooseSort(winners, hardware_));
  }

  const Costs& costs_;
  Problem problem_;
  const Hardware& hardware_;
  double rows_;
  double width_;
  double k_;
  double rowBytes_;
};

}  // namespace

Algorithm chooseSort(const Problem& problem, const Hardware& hardware) {
  using enum Algorithm;
  const Estimator estimator(problem, hardware, *hardware.costs);
  if (hardware.vendorSortsOnly) return estimator.fastest({RadixSort, SegmentedSort});
  return estimator.fastest({BlockSort, SampleSort, RadixSort, SegmentedSort});
}

Algorithm chooseAlgorithm(const Problem& problem, const Hardware& hardware) {
  using enum Algorithm;
  if (hardware.vendorSortsOnly) return chooseSort(problem, hardware);
  // An unsorted result's order follows the select, and no tuning may change a result. All sorts
  // give one order, so tuning may still choose among those.
  Hardware judge = hardware;
  if (!problem.sorted) {
    judge.costs = &kHopperCosts;
    judge.crossovers = kBuiltInCrossovers;
  }
  const Algorithm sort = chooseSort(problem, judge);
  const Algorithm fastest = Estimator(problem, judge, *judge.costs)
                                .fastest({LaneSelect, RadixSelect, TreeSelect, SampleSelect, sort});
  return fastest == sort && !problem.sorted ? chooseSort(problem, hardware) : fastest;
}

Costs costFactors(Algorithm algorithm, const Problem& problem, const Hardware& hardware) {
  Costs factors{};
  for (size_t step = 0; step < factors.size(); ++step) {
    for (const auto part : {&Cost::fixed, &Cost::latency, &Cost::occupancy}) {
      Costs alone{};
      alone[step].*part = 1;
      factors[step].*part = Estimator(problem, hardware, alone).estimate(algorithm);
    }
  }
  return factors;
}

Algorithm forcedAlgorithm(std::string_view name, const Problem& problem) {
  const auto* found = std::ranges::find(kAlgorithmNames, name);
  if (found == kAlgorithmNames.end()) {
    fail(ErrorCode::InvalidArgValue, "a GPU has no algorithm named '", name, "'");
  }
  const auto algorithm = static_cast<Algorithm>(found - kAlgorithmNames.begin());
  if (!canRun(algorithm, problem)) {
    fail(ErrorCode::OutOfRange, name, " can't keep ", problem.k, " of a row of ", problem.width);
  }
  return algorithm;
}

}  // namespace hipsort::gpu
