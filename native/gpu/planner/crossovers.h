// The sizes from which one kernel takes over from another. `hipsort tune` measures each of them
// with its jobs in lib/cli/tune/choices.ts. Both sides must give the same bits, and any value from
// 0 up must be safe: the code that asks checks for itself what a kernel can run.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

namespace hipsort::gpu {

struct NamedCrossover {
  std::string_view name;  // Of what takes over.
  double builtIn;         // From an NVIDIA H100.
};

inline constexpr auto kCrossovers = std::to_array<NamedCrossover>({
    // Sorts. With less work than fills the device, they aim for latency.
    {"fullDevice", 4097},             // Elements for each compute unit.
    {"blockSortOfSmallJobs", 30000},  // The rank sort's comparisons for each compute unit.
    {"blockSortOfLargeJobs", 3},      // A row's width. Narrower rows take the rank sort.
    {"distributionSort", 9},          // The threads that hold a row. Fewer merge it.
    {"groupedTiles", 95000},          // What each compute unit would read to filter its buckets.
    {"joinedBuckets", 12000},         // Elements for each compute unit.

    // Examining the keys takes extra launches, which only a large job repays. These count elements
    // for each compute unit.
    {"rangeSort", 8000},
    {"rangeSortOfFloats", 32000},  // Those of 32 bits or more seldom have a narrow range.
    // In float32 even whole numbers take more than two passes from 512 on. Searches for runs of
    // ties go by the line above.
    {"rangeSortOfFloat32", 200000},
    {"rangeSortOfRows", 4000},  // In each of several rows.
    {"tallyForSort", 7300},
    {"tallyForRuns", 40},  // Callers that look for runs of ties usually have many ties.
    {"histogram", 5300},   // Elements in all, of 8 or 16 bits.

    // Results whose `size` fits a tally's hash table.
    {"tallyOfFewGroups", 165000},  // The one-launch tally's comparisons for each compute unit.
    {"sortOfFewGroups", 1e6},      // Elements for each compute unit, times the groups up to 64.

    // Segments.
    {"sampleSortOfSegments", 10000},  // Their mean length. Shorter ones are merged.
    {"selectOfSegments", 4},          // Their mean length over k. Shorter ones are sorted.
    {"radixSelectOfSegments", 9},     // k. Up to 8, a lane select can do it.

    // Quantiles of rows. A block takes over from a sort in registers, by the row's width.
    {"quantileBlocksOfSmallJobs", 129},
    {"quantileBlocksOfLargeJobs", 129},
    // Brackets take over from that block, by the row's size in units of 64 KiB, where a key
    // has at least 4 bytes.
    {"quantileBracketsOfFewRows", 2},
    {"quantileBracketsOfManyRows", 4},
    // The number of quantiles, where a select searches once for each. It always takes up to 4.
    {"sortForQuantiles", 5},

    {"narrowDraws", 1},     // The usual kernels' estimated time over this one's.
    {"searchTree", 2048},   // Values for each compute unit. Fewer take binary searches.
    {"scoresByTeams", 256}  // Vectors for each compute unit, with one query.
});

// One of those, by its name. A name that the table lacks doesn't compile.
class Crossover {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval Crossover(const char* name) {
    while (kCrossovers[index_].name != name) ++index_;
  }

  constexpr size_t index() const { return index_; }

 private:
  size_t index_ = 0;
};

using Crossovers = std::array<double, kCrossovers.size()>;
// The size that was last held against each one. From these, `hipsort tune` learns its jobs' sizes.
using AskedSizes = std::array<std::atomic<double>, kCrossovers.size()>;

inline constexpr Crossovers kBuiltInCrossovers = [] {
  Crossovers values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = kCrossovers[i].builtIn;
  return values;
}();

}  // namespace hipsort::gpu
