#include "tables/distinct_strings.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

namespace hipsort::tables {
namespace {

std::string_view stringOfRow(const Rows& rows, size_t number) {
  std::string_view string;
  rows.forEach({0, number, number + 1}, [&](size_t chunk, size_t row, size_t /*to*/) {
    string = rows.column.stringAt(chunk, row);
  });
  return string;
}

}  // namespace

void findFirstEqual(const Tasks& tasks, const Rows& rows, size_t start, std::span<int32_t> firsts) {
  // Each element holds its row's hash until it gets its result.
  tasks.inBlocks(firsts.size(), [&](Block block) {
    rows.forEach(block, [&](size_t chunk, size_t row, size_t to) {
      const auto string = rows.mask.bitAt(to) ? rows.column.stringAt(chunk, row) : "";
      firsts[to] = static_cast<int32_t>(std::hash<std::string_view>{}(string));
    });
  });

  struct Slot {
    int32_t hash = 0;
    int32_t row = -1;
  };
  // Linear probing, with a third of the slots free at the least.
  start = std::min(start, firsts.size());
  std::vector<Slot> slots((firsts.size() - start) * 3 / 2 + 1);
  const auto homeOf = [&](int32_t hash) {
    return static_cast<uint32_t>(hash) * slots.size() >> 32;
  };
  const auto find = [&](size_t row) {
    const int32_t hash = firsts[row];
    for (size_t at = homeOf(hash);; at = at + 1 < slots.size() ? at + 1 : 0) {
      Slot& slot = slots[at];
      if (slot.row < 0) {
        if (row >= start) slot = {hash, static_cast<int32_t>(row)};
        return static_cast<int32_t>(row);
      }
      if (slot.hash == hash && stringOfRow(rows, slot.row) == stringOfRow(rows, row))
        return slot.row;
    }
  };
  const auto findAll = [&](size_t first, size_t end) {
    for (size_t row = first; row < end; ++row) {
      const size_t ahead = row + kPrefetchDistance;
      if (ahead < end) prefetch(&slots[homeOf(firsts[ahead])]);
      firsts[row] = rows.mask.bitAt(row) ? find(row) : static_cast<int32_t>(firsts.size());
    }
  };
  tasks.limitedTo(1).inBlocks(
      firsts.size() - start, [&](Block block) { findAll(start + block.first, start + block.end); });
  tasks.inBlocks(start, [&](Block block) { findAll(block.first, block.end); });
}

}  // namespace hipsort::tables
