// How many lanes a row gets in a lane select, and how many passes. More lanes finish a row sooner,
// but each repeats the merges that unite them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "gpu/planner/plan.h"

namespace hipsort::gpu {
namespace {

// In the time of one compare-exchange of 32-bit words, fitted to an H200.
constexpr double kExchangeOf32BitKeys = 2.6;
constexpr double kExchangeOf64BitKeys = 7.7;
constexpr double kEncodingByte = 0.5;  // For its vector's best key.
constexpr double kEncodingByteAsKey = 1.5;
constexpr double kAroundPass = 73;
constexpr double kWaitingForMemory = 300;
constexpr double kWaitingForCache = 130;
constexpr double kReadingByte = 1.2;
constexpr double kReadingByteInShortRuns = 1.6;  // On top, for one lane a row.

}  // namespace

LaneSelectWork laneSelectWork(const Problem& problem, const LaneSelectPlan& plan) {
  const size_t lanes = plan.lanes();
  const size_t perVector = kVectorBytes / problem.keyBytes;
  // The furthest into a vector that a row starts, if rows follow each other.
  const size_t head = problem.aligned ? 0 : perVector - std::gcd(problem.width, perVector / 2);
  const size_t vectors = ceilDiv(head + problem.width, perVector);
  const size_t keyBatches =
      ceilDiv<size_t>((plan.ranksVectors ? problem.k : vectors) * perVector, kLaneSelectBatch);
  const double extraPasses = plan.ranksVectors ? 1 : 0;
  const double ofVectors =
      extraPasses * static_cast<double>(ceilDiv(vectors, kLaneSelectBatch * lanes));
  const auto ofKeys = static_cast<double>(ceilDiv(keyBatches, lanes));
  const double merges =
      extraPasses * plan.lanesLog2 + std::log2(std::min(lanes, std::bit_ceil(keyBatches)));

  const double kept = laneSelectKept(problem.k);
  // Compare-exchanges to merge two lists, and to sort a batch into one.
  const double merge = kept / 2 * (1 + std::log2(kept));
  const double offer = 4 + 10 * std::log2(kept) + kept * kept / 16;
  const double exchange = problem.keyBytes == 8   ? kExchangeOf64BitKeys
                          : problem.keyBytes == 4 ? kExchangeOf32BitKeys
                                                  : 1;
  const auto keyBytes = static_cast<double>(problem.keyBytes);
  const double encoding = kLaneSelectBatch * (ofVectors * kVectorBytes * kEncodingByte +
                                              ofKeys * keyBytes * kEncodingByteAsKey);
  // A pass's first batch needs no merge.
  const double networks = (ofVectors + ofKeys) * offer + (merges - 1 - extraPasses) * merge;
  const double ofLane = exchange * networks + encoding + (1 + extraPasses) * kAroundPass;
  const bool inShortRuns = lanes < 4 && vectors > 4 * lanes;
  const double reading =
      static_cast<double>(problem.width) * keyBytes *
      (kReadingByte + (inShortRuns ? kReadingByteInShortRuns / plan.lanes() : 0));
  // Reading and arithmetic overlap in part.
  return {ofLane + ofVectors * kWaitingForMemory + ofKeys * kWaitingForCache,
          std::hypot(ofLane * plan.lanes(), reading)};
}

LaneSelectPlan planLaneSelect(const Problem& problem, const Hardware& hardware) {
  // Not the tuned costs: `hipsort tune` needs the same plan before and after.
  constexpr Cost kCost = kHopperCosts[static_cast<size_t>(CostOf::LaneSelect)];
  const double rowsPerUnit = static_cast<double>(problem.rows) / hardware.computeUnits;
  const auto timeOf = [&](const LaneSelectPlan& plan) {
    const LaneSelectWork work = laneSelectWork(problem, plan);
    return kCost.latency * work.latency + kCost.occupancy * work.occupancy * rowsPerUnit;
  };
  LaneSelectPlan best{0, false};
  for (LaneSelectPlan plan = best; plan.lanes() <= kMostLaneSelectLanes; ++plan.lanesLog2) {
    best = std::ranges::min({best, plan, {plan.lanesLog2, true}}, {}, timeOf);
  }
  return best;
}

}  // namespace hipsort::gpu
