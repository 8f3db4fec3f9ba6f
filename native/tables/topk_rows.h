// Top-k of each group, one word of the key at a time. A word decides all rows but those that tie
// with their group's last place, so later words are read for few.
#pragma once

#include "tables/column.h"
#include "tables/tasks.h"

namespace hipsort::tables {

struct TopkRows {
  Buffer keys;                       // uint32 or uint64, one for each undecided row.
  std::span<const int32_t> rows;     // Their numbers. Empty: all, in order.
  std::span<const uint32_t> groups;  // Theirs. Empty: group 0.
  std::span<int32_t> quotas;         // The places that each group has left, at least 1. Updated.

  std::span<int32_t> chosen;  // Gets the numbers of the rows that have won a place.
  std::span<int32_t> tied;    // Gets the positions in `keys` of those that stay undecided.
};

struct SelectedCounts {
  int32_t chosen;
  int32_t tied;

  bool operator==(const SelectedCounts&) const = default;
};

SelectedCounts topkRows(const Tasks& tasks, const TopkRows& topk);

}  // namespace hipsort::tables
