// Chosen rows of a chunked column, as ranges. A whole chunk, a list's elements and a string's bytes
// are each one range, so a selection takes no more memory for wide rows than for narrow ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "tables/column.h"
#include "tables/tasks.h"

namespace hipsort::tables {

// A chunk's number above a row of that chunk. lib/tables/memory/selection.ts makes these too.
struct Position {
  static constexpr int kRowBits = 40;

  uint64_t bits;

  static Position of(size_t chunk, size_t row) { return {chunk << kRowBits | row}; }
  size_t chunk() const { return bits >> kRowBits; }
  size_t row() const { return bits & ((uint64_t{1} << kRowBits) - 1); }
};

struct RowSelection {
  std::span<const Position> starts;
  // Where each range goes in the result, and where the last ends. Without them, each is one row.
  std::span<const int32_t> offsets;
  // Multiplies all rows and offsets. That gives the elements of fixed-size lists.
  size_t scale = 1;

  size_t length() const { return offsetOf(starts.size()); }
  bool areSingleRows() const { return offsets.empty() && scale == 1; }

  size_t offsetOf(size_t range) const { return (offsets.empty() ? range : offsets[range]) * scale; }

  // The range that gives row `to` of the result.
  size_t rangeAt(size_t to) const {
    if (offsets.empty()) return to / scale;
    return std::ranges::upper_bound(offsets, static_cast<int64_t>(to / scale)) - offsets.begin() -
           1;
  }

  // Calls visit(chunk, row, to, count) with the parts of ranges that go to `block` of the result.
  template <class Visit>
  void forEachRange(const Column& column, Block block, const Visit& visit) const {
    if (areSingleRows()) {
      for (size_t to = block.first; to < block.end; ++to) {
        prefetchRange(column, to + kPrefetchDistance);
        visit(starts[to].chunk(), starts[to].row(), to, 1);
      }
      return;
    }
    for (size_t to = block.first, range = rangeAt(to); to < block.end; ++range) {
      prefetchRange(column, range + kPrefetchDistance);
      const size_t end = std::min(offsetOf(range + 1), block.end);
      if (end == to) continue;
      visit(starts[range].chunk(), starts[range].row() * scale + to - offsetOf(range), to,
            end - to);
      to = end;
    }
  }

  // Calls visit(chunk, row, to).
  template <class Visit>
  [[gnu::flatten]] void forEachRow(const Column& column, Block block, const Visit& visit) const {
    forEachRange(column, block, [&](size_t chunk, size_t row, size_t to, size_t count) {
      for (size_t i = 0; i < count; ++i) visit(chunk, row + i, to + i);
    });
  }

 private:
  // GCC takes a function that only prefetches for one with no effect, unless it is inlined first.
  [[gnu::always_inline]] void prefetchRange(const Column& column, size_t range) const {
    if (range < starts.size())
      column.prefetchRow(starts[range].chunk(), starts[range].row() * scale);
  }
};

// The selected rows of a column. Those whose bit of `mask` is clear are null, and aren't read.
struct Rows {
  Column column;
  RowSelection selection;
  Buffer mask;

  size_t length() const { return selection.length(); }

  template <class Visit>
  void forEach(Block block, const Visit& visit) const {
    selection.forEachRow(column, block, visit);
  }
};

}  // namespace hipsort::tables
