// The extents of an array, in row-major order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <ostream>

namespace hipsort {

class Shape {
 public:
  static constexpr size_t kMaxRank = 8;
  // JavaScript counts exactly up to here, and no size in bytes overflows.
  static constexpr size_t kMaxLength = (size_t{1} << 53) - 1;

  Shape() = default;
  explicit Shape(size_t length) { append(length); }

  void append(size_t extent) { extents_.at(rank_++) = extent; }

  size_t rank() const { return rank_; }
  size_t operator[](size_t axis) const { return extents_[axis]; }
  size_t length() const { return productOfFirst(rank_); }

  // These need an axis.
  size_t width() const { return extents_[rank_ - 1]; }
  size_t rows() const { return productOfFirst(rank_ - 1); }
  Shape withWidth(size_t width) const { return withExtent(rank_ - 1, width); }
  Shape withExtent(size_t axis, size_t extent) const {
    Shape result = *this;
    result.extents_[axis] = extent;
    return result;
  }

  bool operator==(const Shape&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '[';
    for (size_t axis = 0; axis < shape.rank_; ++axis) out << (axis > 0 ? ", " : "") << shape[axis];
    return out << ']';
  }

 private:
  size_t productOfFirst(size_t axes) const {
    return std::accumulate(extents_.begin(), extents_.begin() + axes, size_t{1},
                           std::multiplies<>());
  }

  std::array<size_t, kMaxRank> extents_{};
  size_t rank_ = 0;
};

}  // namespace hipsort
