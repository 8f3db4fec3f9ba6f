// A tally counts the distinct keys of one row. Their counts give its runs, its ranks, its order and
// the sorted row, with no sort.
#pragma once

#include "gpu/ops/sort/algorithms.h"
#include "ops/runs.h"

namespace hipsort::gpu {

// What a hash table holds, beside the key zero. One that gives the order has half the room.
inline constexpr size_t kMostTalliedKeys = 3072;
inline constexpr size_t kMostBoundedKeys = kMostTalliedKeys / 2;

struct TallyJob {
  FindRuns find;
  ListRuns list{};  // If it is given, no heads are marked. The order is given only with it.
  Zeros zeros = Zeros::Equal;

  HIPSORT_PORTABLE bool lists() const { return list.starts.count != nullptr; }

  // Whether a row with too many keys for a hash table fails the call anyway.
  bool isBounded() const { return lists() && list.starts.size <= kMostBoundedKeys; }
  bool fitsHistogram() const { return bytesOf(find.input.dtype) <= 2 && !find.needsIndices(); }
};

// These two are for a job that fitsHistogram(), and for any other. A row with too many keys is left
// to `other`, which a bounded job goes without.
Task histogram(const TallyJob& job, const Hardware& hardware);
Task hashTally(const TallyJob& job, const SkippableTask& other, const Hardware& hardware);

// For a bounded job. It takes one launch, but each block reads the whole row.
Task smallTally(const TallyJob& job, const Hardware& hardware);
// What that takes of all the compute units together, in comparisons.
size_t smallTallyWork(const TallyJob& job, const Hardware& hardware);

// Sorts one row. Wider keys than a histogram's are left to `other` if there are too many.
Task sortByTally(const PartialSort& job, const SkippableTask& other, const Hardware& hardware);

}  // namespace hipsort::gpu
