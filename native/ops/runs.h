// What groupBy, unique and rank make of the runs of ties in sorted data.
#pragma once

#include "common/key_order.h"
#include "ops/compare.h"
#include "ops/nonzero.h"
#include "ops/segments.h"

namespace hipsort {

// Each run's length, and the element of `from` at its start. An empty run gets `filler`.
struct DescribeRuns {
  const int32_t* starts;  // size + 1 of them.
  size_t size;
  int32_t* counts;
  Rows from;  // One row.
  uint64_t filler;
  void* picked;
  // If `from` came from a plain sort of floats, that sort's input. A zero or a NaN then gets the
  // bits of the first one there.
  const void* unsorted = nullptr;
  const uint32_t* validUnsorted = nullptr;  // The elements that may be that first one.
};

enum class Ties : uint8_t { Min, Max, Dense, Ordinal };

// Sends each sorted element's rank back to where the element came from. A run may cross from one
// segment into the next. Elements outside every segment get 0.
struct Rank {
  Segments segments;     // At most kMaxWidth elements. Their data isn't read.
  const int32_t* order;  // As argsort gives it for those rows or segments.
  Ties ties;
  int32_t lowest;
  int32_t* ranks;

  // Before the sort, which has put these elements first in each segment. The rest get lowest - 1.
  IndexedMask valid{};

  // Ordinal ranks need neither of these, and dense ones no `starts`.
  IndexedMask heads{};  // Where runs start.
  const int32_t* starts = nullptr;

  HIPSORT_ALWAYS_INLINE uint32_t runAt(size_t position) const {
    return heads.countThrough(position) - 1;
  }

  // For a sorted position in a segment whose valid elements lie from `first` to `end`.
  HIPSORT_ALWAYS_INLINE int32_t rankAt(size_t position, size_t first, size_t end) const {
    if (position >= end) return lowest - 1;
    if (ties == Ties::Dense) return static_cast<int32_t>(runAt(position) - runAt(first)) + lowest;
    if (ties == Ties::Min) {
      const auto start = static_cast<size_t>(starts[runAt(position)]);
      position = start > first ? start : first;
    } else if (ties == Ties::Max) {
      const auto next = static_cast<size_t>(starts[runAt(position) + 1]);
      position = (next < end ? next : end) - 1;
    }
    return static_cast<int32_t>(position - first) + lowest;
  }

  // Bad offsets may have left `order` unwritten.
  HIPSORT_ALWAYS_INLINE void store(size_t position, size_t first, int32_t rank) const {
    const size_t at =
        (segments.offsets != nullptr ? 0 : first) + static_cast<uint32_t>(order[position]);
    if (at < segments.length) ranks[at] = rank;
  }
};

}  // namespace hipsort
