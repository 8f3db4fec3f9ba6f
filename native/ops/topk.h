// Turns a caller's arrays and options into operations, or refuses them before anything changes.
#pragma once

#include <optional>

#include "ops/call_site.h"

namespace hipsort {

struct TopKOptions {
  double k;
  std::optional<double> width;
  Order order;
  bool sorted;
};

// Each gives nothing when the outputs are empty.
std::optional<Operation> makeTopK(const View& x, const TopKOptions& options, CallSite& site);
std::optional<Operation> makeArgSort(const View& x, Order order, CallSite& site);
std::optional<Operation> makeSort(const View& x, Order order, CallSite& site);
std::optional<Operation> makeSortPairs(const View& keys, const View& values, Order order,
                                       CallSite& site);
std::optional<Operation> makeGather(const View& x, const View& indices, CallSite& site);
std::optional<Operation> makeReadOnce(const View& x, CallSite& site);
std::optional<Operation> makeVendorSort(const View& keys, const View& payload,
                                        VendorSort::Call call, double keyBits,
                                        const std::optional<View>& offsets, CallSite& site);

}  // namespace hipsort
