#include "ops/call_site.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/error.h"

namespace hipsort {

std::string numberText(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 64> text{};
  const bool plain = std::abs(value) < 1e21 && (value == 0 || std::abs(value) >= 1e-6);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format).ptr};
}

size_t checkedCount(std::string_view name, double value, size_t most, std::string_view mostIs) {
  if (value != std::floor(value) || value < 0 || value > static_cast<double>(most)) {
    fail(ErrorCode::OutOfRange, name, " must be an integer from 0 to ", most, " (", mostIs,
         "), but got ", numberText(value));
  }
  return static_cast<size_t>(value);
}

Rows rowsOf(const View& x) {
  if (x.shape.rank() == 0) {
    fail(ErrorCode::InvalidArgValue, x.name, " has shape [], but needs an axis; reshape it to [1]");
  }
  const size_t width = x.shape.width();
  if (width > kMaxWidth) {
    fail(ErrorCode::OutOfRange, x.name, " has rows of ", width,
         " elements, but a row holds at most ", kMaxWidth);
  }
  return {x.data, x.dtype, x.shape.rows(), width, width};
}

Rows leadingOf(const View& x, std::optional<double> width) {
  Rows rows = rowsOf(x);
  if (width) rows.width = checkedCount("width", *width, rows.width, "the length of a row");
  return rows;
}

size_t checkedFilledK(double k, size_t rows) {
  const size_t most = std::min(kMaxWidth, Shape::kMaxLength / std::max<size_t>(rows, 1));
  return checkedCount("k", k, most, "the most that a result holds");
}

void requireFlat(const View& view, std::string_view because) {
  if (view.shape.rank() != 1) {
    fail(ErrorCode::InvalidArgValue, view.name, " has shape ", view.shape, ", but must be flat ",
         because);
  }
}

void requireOneARow(const View& view, size_t rows) {
  if (view.shape.length() != rows) {
    fail(ErrorCode::InvalidArgValue, view.name, " must have one element for each of the ", rows,
         " rows, but has ", view.shape.length());
  }
}

void requireDType(const View& view, DType dtype, std::string_view advice) {
  if (view.dtype != dtype) {
    fail(ErrorCode::InvalidArgType, view.name, " must be ", infoOf(dtype).name, ", but is ",
         infoOf(view.dtype).name, advice);
  }
}

void requireShape(const View& view, const Shape& shape, std::string_view because) {
  if (view.shape != shape) {
    fail(ErrorCode::InvalidArgValue, view.name, " has shape ", view.shape, ", but needs ", shape,
         " ", because);
  }
}

}  // namespace hipsort
