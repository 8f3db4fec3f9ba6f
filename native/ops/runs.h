// What groupBy, unique and rank make of the runs of ties in sorted data.
#pragma once

#include "common/key_order.h"
#include "ops/compare.h"
#include "ops/nonzero.h"
#include "ops/segments.h"

namespace hipsort {

// Each run's length, and the element of `from` at its start. Entries after the last run get zero
// and `filler`.
struct RunLists {
  int32_t* counts;
  Rows from;  // One row.
  uint64_t filler;
  void* picked;
  // If `from` has sorted floats, the same before the sort. A zero or a NaN then gets the bits of
  // the first one there.
  const void* unsorted = nullptr;
  const uint32_t* validUnsorted = nullptr;  // The elements that may be that first one.
};

struct ListRuns {
  // Of the runs' heads, with `size` + 1 slots. Its filler is where the last run ends, and its
  // `indices` may be null.
  NonZero starts;
  RunLists lists;  // Of `starts.size` entries.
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

  const uint32_t* ranked = nullptr;  // As FindRuns set it, if that had this operation.

  HIPSORT_ALWAYS_INLINE bool isDone() const { return ranked != nullptr && *ranked != 0; }

  // Of the valid elements in a run of the only segment. Not for ordinal ranks.
  HIPSORT_ALWAYS_INLINE int32_t ofRun(size_t run, size_t start, size_t next) const {
    const size_t end = valid.count(0, segments.length);
    const size_t last = (next < end ? next : end) - 1;
    return static_cast<int32_t>(ties == Ties::Dense ? run
                                : ties == Ties::Min ? start
                                                    : last) +
           lowest;
  }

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

// Sorts rows as far as it takes to find their runs of ties. A run may cross from one row into the
// next.
struct FindRuns {
  Rows input;  // At most kMaxWidth elements.
  Order order;
  uint32_t* heads;  // A flat mask of the sorted positions at which runs start.
  // As large as the input, which it may be if there are no `indices`. It gets at least the elements
  // at those positions. A zero or a NaN may have the bits of any other.
  void* sorted;
  int32_t* indices = nullptr;  // The order, if it is wanted.

  // If `ranked` isn't null, the order is wanted only for `rank`, which isn't ordinal. A backend may
  // then write the ranks in place of the order. It sets `ranked` to 1 if it did, and else to 0.
  uint32_t* ranked = nullptr;
  Rank rank{};
  bool wantsValues = false;  // Otherwise a backend may leave `sorted` unwritten.

  bool needsIndices() const { return indices != nullptr && ranked == nullptr; }

  // What finds the heads once all is sorted.
  Compare marking() const {
    const size_t length = input.count * input.width;
    return {{sorted, input.dtype, 1, length, length}, Compare::With::Previous, {}, heads};
  }
};

// Both steps for one row without nulls. A backend that lists the runs as it finds them may leave
// out the heads and the sorted elements.
struct FindAndListRuns {
  FindRuns find;
  ListRuns list;  // Of the order if `find` needs that, and else of the sorted elements.
};

}  // namespace hipsort
