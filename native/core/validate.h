// Turns a caller's arrays and options into operations, or refuses them before anything changes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/operation.h"
#include "core/shape.h"

namespace hipsort {

// An array on the host or on a device, under the name that messages call it by.
struct View {
  std::string_view name;
  void* data;
  DType dtype;
  Shape shape;

  size_t bytes() const { return shape.length() * bytesOf(dtype); }
};

// Provides an operation's outputs in order: the caller's own `out` arrays, checked, or new ones.
class Outputs {
 public:
  virtual ~Outputs() = default;
  virtual View next(std::string_view name, DType dtype, const Shape& shape) = 0;
};

// A number as JavaScript prints it.
std::string numberText(double value);

// `value` as an integer from 0 to `most`. `mostIs` says where that limit comes from.
size_t checkedCount(std::string_view name, double value, size_t most, std::string_view mostIs);

struct TopKOptions {
  double k;
  std::optional<double> width;
  Order order;
  bool sorted;
};

// Each gives nothing when the outputs are empty.
std::optional<Operation> makeTopK(const View& x, const TopKOptions& options, Outputs& outputs);
std::optional<Operation> makeArgSort(const View& x, Order order, Outputs& outputs);
std::optional<Operation> makeSort(const View& x, Order order, Outputs& outputs);
std::optional<Operation> makeSortPairs(const View& keys, const View& values, Order order,
                                       Outputs& outputs);
// The caller still has to set `fault`.
std::optional<Gather> makeGather(const View& x, const View& indices, Outputs& outputs);
std::optional<Operation> makeReadOnce(const View& x, Outputs& outputs);
std::optional<Operation> makeVendorSort(const View& keys, const View& payload,
                                        VendorSort::Call call, double keyBits, Outputs& outputs);

// Throws the error for a gather whose `fault` was set, on rows of this width.
[[noreturn]] void failGather(FaultWord fault, size_t width);

// Checks indices that the host can read, so that a bad one leaves the output as it was.
void checkHostIndices(const Gather& gather);

}  // namespace hipsort
