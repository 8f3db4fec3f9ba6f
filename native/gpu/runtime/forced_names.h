// Names that the tests and the doctor can force, beside those of the planner's algorithms.
#pragma once

#include <string_view>

namespace hipsort::gpu {

// Makes a sort of whole rows try the range sort or the tally first, however small the job is.
inline constexpr std::string_view kRangeSortName = "rangeSort";
// A sample sort with one sample a bucket. Some buckets then overflow their blocks, which is
// otherwise too rare to test.
inline constexpr std::string_view kUnluckySampleSortName = "unluckySampleSort";

}  // namespace hipsort::gpu
