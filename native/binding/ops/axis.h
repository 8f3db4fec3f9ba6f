// The `axis` option. Most kernels work along the last axis, so any other is moved there, and back.
#pragma once

#include <vector>

#include "binding/arguments.h"
#include "ops/transpose.h"

namespace hipsort::binding {

class Axis {
 public:
  // Reads the option, for an operation on `x`.
  Axis(Arguments& call, const View& x);

  bool isLast() const { return isLast_; }
  // An input's shape with the axis last.
  Shape moved(const Shape& shape) const;
  // The reverse.
  Shape placed(const Shape& shape) const;
  // How far apart the elements along the axis are.
  size_t strideIn(const Shape& shape) const;
  // An input whose shape and validity have the axis last, but whose data stays as it is.
  View described(const View& input) const;
  // An input with the axis last.
  View moved(const View& input);
  // An output whose `shape` has the axis last. finish() puts the axis back in its place.
  View make(Output output, DType dtype, const Shape& shape, const View* inPlace = nullptr);
  void finish();

 private:
  Transpose transposeOf(const View& view) const;

  Arguments& call_;
  size_t number_ = 0;
  bool isLast_ = true;
  std::vector<Transpose> outputs_;
};

}  // namespace hipsort::binding
