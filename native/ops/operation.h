// The list of operations. Each is a checked value, which a backend may trust: it has at least one
// output element, outputs are dense, and pointers are aligned to their element size only.
#pragma once

#include <variant>

#include "ops/baselines.h"
#include "ops/cast.h"
#include "ops/compare.h"
#include "ops/gather.h"
#include "ops/lexsort.h"
#include "ops/make_mask.h"
#include "ops/masked.h"
#include "ops/nonzero.h"
#include "ops/quantile.h"
#include "ops/reduce.h"
#include "ops/runs.h"
#include "ops/scan.h"
#include "ops/scores.h"
#include "ops/searchsorted.h"
#include "ops/sort.h"
#include "ops/strided_sum.h"
#include "ops/take.h"
#include "ops/topk.h"
#include "ops/transpose.h"
#include "sampling/sample.h"

namespace hipsort {

// clang-format off
using Operation = std::variant<
    ArgSort,
    Cast,
    Compare,
    FillMasked,
    FindAndListRuns,
    FindRuns,
    Gather,
    LexSort,
    ListRuns,
    MakeMask,
    NonZero,
    PickQuantiles,
    PrefixTopK,
    RaggedSort,
    RaggedTopK,
    Rank,
    Reduce,
    RestoreMasked,
    Sample,
    Scan,
    Scores,
    SearchSorted,
    SelectQuantiles,
    Sort,
    SortPairs,
    SplitLastTie,
    StridedSum,
    Take,
    Transpose,
    TopK>;
// clang-format on

// All that a backend can be asked to prepare.
struct Work : std::variant<Operation, Baseline> {
  using variant::variant;

  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    const auto* operation = std::get_if<Operation>(this);
    return operation ? std::visit(visitor, *operation)
                     : std::visit(visitor, std::get<Baseline>(*this));
  }
};

}  // namespace hipsort
