// Makes the pipeline operations, or refuses them before anything changes.
#pragma once

#include <optional>
#include <span>

#include "ops/call_site.h"

namespace hipsort {

struct ColumnView {
  View view;
  Order order;
};

// Checks offsets. Resident ones can't be read yet, and so give `length`.
size_t longestSegment(const View& offsets, size_t length);

// Each gives nothing when the outputs are empty.
std::optional<Operation> makeRaggedTopK(const View& x, const View& offsets, double k, Order order,
                                        CallSite& site);
std::optional<Operation> makeRaggedArgSort(const View& x, const View& offsets, Order order,
                                           CallSite& site);
std::optional<Operation> makeRaggedSort(const View& x, const View& offsets, Order order,
                                        CallSite& site);
std::optional<Operation> makeRaggedSortPairs(const View& keys, const View& values,
                                             const View& offsets, Order order, CallSite& site);
// There must be a column.
std::optional<Operation> makeLexSort(std::span<const ColumnView> columns, CallSite& site);
std::optional<Operation> makeScan(const View& x, const std::optional<View>& offsets, bool exclusive,
                                  CallSite& site);
std::optional<Operation> makeReduce(const View& x, const std::optional<View>& offsets,
                                    Reduction kind, CallSite& site);

}  // namespace hipsort
