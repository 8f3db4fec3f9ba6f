#pragma once

#include <string_view>

namespace hipsort::gpu {

// As a forced algorithm, it makes the sort of any whole rows look at their keys first.
inline constexpr std::string_view kRangeSortName = "rangeSort";

}  // namespace hipsort::gpu
