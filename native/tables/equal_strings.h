// Finds the byte strings that repeat an earlier one, so that a table's sort reads each only once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "ops/call_site.h"

namespace hipsort {

// A column on the host, as Arrow lays it out.
struct ByteStrings {
  View bytes;
  std::optional<View> offsets;  // int32 or int64, one more than the strings.
  size_t stride;                // Without offsets, each string has this many bytes.
  const uint8_t* nulls;         // Optional. Strings whose entry is set form a group of their own.
};

// Gives each string a group, and each group its first string. Returns the number of groups.
// The strings of one group are equal, and equal strings mostly share one.
size_t groupEqualStrings(const ByteStrings& strings, std::span<int32_t> groups, int32_t* leaders);

}  // namespace hipsort
