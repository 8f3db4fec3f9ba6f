// What each step of an algorithm costs, which is all that the planner knows of a GPU's speed.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace hipsort::gpu {

// In nanoseconds: a fixed time, plus the latency of one row's work, plus the time that all rows'
// work occupies the compute units. choose.cpp says what each step counts as a unit of work.
struct Cost {
  double fixed;
  double latency;
  double occupancy;
};

enum class CostOf : uint8_t {
  LaneSelect,
  RadixSelect,
  ReadAgain,
  TreeLevel,
  Filter,
  FilterInParts,
  SelectCandidates,
  CountFinish,
  MergeFinish,
  WriteWinners,
  RankSort,
  MergeSort,
  DistributionSort,
  Splitters,
  SampleSort,
  SecondBucketLevel,
  LongRowBuckets,
  AroundRadixPasses,
  RadixPass,
  SegmentedSort,
};

using Costs = std::array<Cost, static_cast<size_t>(CostOf::SegmentedSort) + 1>;

// Fitted to an NVIDIA H100: 132 units of 128 lanes, each with 25 GB/s of memory, and 2 µs a launch.
inline constexpr Costs kHopperCosts{{
    {3700, 2.41, 0.0161},     // LaneSelect
    {5500, 0.19, 0.27},       // RadixSelect
    {0, 0.363, 0.429},        // ReadAgain
    {3700, 0, 0.0421},        // TreeLevel
    {4000, 0.0121, 0.0448},   // Filter
    {5200, 0.00176, 0.0486},  // FilterInParts
    {4100, 0.328, 0.245},     // SelectCandidates
    {0, 13.7, 3.7},           // CountFinish
    {2800, 3.4, 3.05},        // MergeFinish
    {400, 0.716, 0.308},      // WriteWinners
    {4300, 0.001, 0.056},     // RankSort
    {5060, 4.4, 0.2},         // MergeSort
    {5400, 0.56, 0.5},        // DistributionSort
    {0, 2, 0},                // Splitters
    {17000, 0.002, 1.55},     // SampleSort
    {11000, 0, 0.95},         // SecondBucketLevel
    {1000, 0, 0.1},           // LongRowBuckets
    {20000, 0, 0},            // AroundRadixPasses
    {12000, 0, 1.2},          // RadixPass
    {30000, 0.57, 2.2},       // SegmentedSort
}};

// How many times longer another GPU takes for a launch, a dependent step, and a unit's arithmetic
// and bytes.
struct Slowdown {
  double launch;
  double latency;
  double arithmetic;
  double memory;
};

constexpr Costs scaledCosts(Slowdown by) {
  Costs costs = kHopperCosts;
  for (size_t i = 0; i < costs.size(); ++i) {
    const auto step = static_cast<CostOf>(i);
    const bool streams = step == CostOf::Filter || step == CostOf::FilterInParts ||
                         step == CostOf::TreeLevel || step == CostOf::RadixPass ||
                         step == CostOf::SegmentedSort;
    costs[i] = {costs[i].fixed * by.launch, costs[i].latency * by.latency,
                costs[i].occupancy * (streams ? by.memory : by.arithmetic)};
  }
  // AMD tunes rocPRIM on real cards, so long rows stay with it until `hipsort tune` has measured.
  costs[static_cast<size_t>(CostOf::LongRowBuckets)].occupancy = 20;
  return costs;
}

// The AMD tables are reasoned from data sheets and a published launch time of 4 µs. None is
// measured.
constexpr Costs builtInCosts(std::string_view arch) {
  // CDNA, from an MI300X: a unit has 64 lanes at 2.1 GHz and 17 GB/s, and a wave takes four cycles
  // a step.
  if (arch.starts_with("gfx9")) return scaledCosts({2, 1.5, 1.5, 1.45});
  // On RDNA the runtime counts pairs of compute units: 128 lanes at 2.5 GHz. Strix Halo has 20 with
  // 13 GB/s each.
  if (arch.starts_with("gfx115")) return scaledCosts({2, 1, 0.9, 2});
  // A 7900 XTX has 48 with 20 GB/s each.
  if (arch.starts_with("gfx")) return scaledCosts({2, 1, 0.9, 1.25});
  return kHopperCosts;
}

}  // namespace hipsort::gpu
