// Chosen rows of a chunked column, as runs. A whole chunk, a list's elements and a string's bytes
// are each one run, so the picks take no more memory for wide rows than for narrow ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "tables/column.h"
#include "tables/tasks.h"

namespace hipsort::tables {

// A chunk's number above a row of that chunk. lib/tables/memory/picks.ts makes these too.
struct Position {
  static constexpr int kRowBits = 40;

  uint64_t bits;

  static Position of(size_t chunk, size_t row) { return {chunk << kRowBits | row}; }
  size_t chunk() const { return bits >> kRowBits; }
  size_t row() const { return bits & ((uint64_t{1} << kRowBits) - 1); }
};

struct Picks {
  std::span<const Position> starts;
  // Where each run goes in the result, and where the last ends. Without them, each is one row.
  std::span<const int32_t> offsets;
  // Multiplies all rows and offsets. That gives the elements of fixed-size lists.
  size_t scale = 1;

  size_t length() const { return offsetOf(starts.size()); }
  bool areSingleRows() const { return offsets.empty() && scale == 1; }

  size_t offsetOf(size_t run) const { return (offsets.empty() ? run : offsets[run]) * scale; }

  // The run that gives row `to` of the result.
  size_t runAt(size_t to) const {
    if (offsets.empty()) return to / scale;
    return std::ranges::upper_bound(offsets, static_cast<int64_t>(to / scale)) - offsets.begin() -
           1;
  }

  // Calls visit(chunk, row, to, count) with the parts of runs that go to `block` of the result.
  template <class Visit>
  void forEachRun(const Column& column, Block block, const Visit& visit) const {
    if (areSingleRows()) {
      for (size_t to = block.first; to < block.end; ++to) {
        prefetchRun(column, to + kPrefetchDistance);
        visit(starts[to].chunk(), starts[to].row(), to, 1);
      }
      return;
    }
    for (size_t to = block.first, run = runAt(to); to < block.end; ++run) {
      prefetchRun(column, run + kPrefetchDistance);
      const size_t end = std::min(offsetOf(run + 1), block.end);
      if (end == to) continue;
      visit(starts[run].chunk(), starts[run].row() * scale + to - offsetOf(run), to, end - to);
      to = end;
    }
  }

  // Calls visit(chunk, row, to).
  template <class Visit>
  [[gnu::flatten]] void forEachRow(const Column& column, Block block, const Visit& visit) const {
    forEachRun(column, block, [&](size_t chunk, size_t row, size_t to, size_t count) {
      for (size_t i = 0; i < count; ++i) visit(chunk, row + i, to + i);
    });
  }

 private:
  // GCC takes a function that only prefetches for one with no effect, unless it is inlined first.
  [[gnu::always_inline]] void prefetchRun(const Column& column, size_t run) const {
    if (run < starts.size()) column.prefetchRow(starts[run].chunk(), starts[run].row() * scale);
  }
};

// The picked rows of a column. Those whose bit of `mask` is clear are null, and aren't read.
struct Rows {
  Column column;
  Picks picks;
  Buffer mask;

  size_t length() const { return picks.length(); }

  template <class Visit>
  void forEach(Block block, const Visit& visit) const {
    picks.forEachRow(column, block, visit);
  }
};

}  // namespace hipsort::tables
