// What validation needs from the call that it serves, and the checks that all operations share.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "common/shape.h"
#include "ops/operation.h"

namespace hipsort {

// An array on the host or on a device, under the name that messages call it by.
struct View {
  std::string_view name;
  void* data;
  DType dtype;
  Shape shape;
  bool resident = false;  // If so, its elements can't be read before the call returns.

  size_t bytes() const { return shape.length() * bytesOf(dtype); }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

class CallSite {
 public:
  virtual ~CallSite() = default;
  // The next output: the caller's own `out` array, checked, or a new one.
  virtual View output(std::string_view name, DType dtype, const Shape& shape) = 0;
  // Where the operation can read these host bytes. A queued one gets a copy, taken now.
  virtual const void* carry(const void* data, size_t bytes) = 0;
  // Where the operation reports a fault, which then marks all its outputs. One for each call.
  virtual ErrorWord* errorWord(size_t extent) = 0;

  template <class T>
  const T* reach(const View& view) {
    return static_cast<const T*>(view.resident ? view.data : carry(view.data, view.bytes()));
  }
};

// A number as JavaScript prints it.
std::string numberText(double value);

// `value` as an integer from 0 to `most`. `mostIs` says where that limit comes from.
size_t checkedCount(std::string_view name, double value, size_t most, std::string_view mostIs);

// The k of a top-k that fills short rows up, and so may pass their width.
size_t checkedFilledK(double k, size_t rows);

Rows rowsOf(const View& x);
// The same, with the `width` option.
Rows leadingOf(const View& x, std::optional<double> width);
void requireApart(const View& output, std::initializer_list<const View*> others);
void requireDType(const View& view, DType dtype, std::string_view cure = "");
void requireShape(const View& view, const Shape& shape, std::string_view because);

inline std::optional<Operation> unlessEmpty(const View& output, const Operation& operation) {
  return output.shape.length() > 0 ? std::optional(operation) : std::nullopt;
}

}  // namespace hipsort
