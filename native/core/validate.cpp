#include "core/validate.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <span>

#include "core/error.h"

namespace hipsort {
namespace {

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

void requireApart(const View& output, std::initializer_list<const View*> others) {
  const auto start = [](const View& view) { return reinterpret_cast<uintptr_t>(view.data); };
  for (const View* other : others) {
    const uintptr_t end = std::min(start(output) + output.bytes(), start(*other) + other->bytes());
    if (std::max(start(output), start(*other)) < end) {
      fail(ErrorCode::InvalidArgValue, output.name, " overlaps ", other->name,
           "; give it memory of its own");
    }
  }
}

void requireInt32(const View& view) {
  if (view.dtype != DType::Int32) {
    fail(ErrorCode::InvalidArgType, view.name, " must be int32, but is ", infoOf(view.dtype).name);
  }
}

void requireShape(const View& view, const Shape& shape, std::string_view because) {
  if (view.shape != shape) {
    fail(ErrorCode::InvalidArgValue, view.name, " has shape ", view.shape, ", but needs ", shape,
         " ", because);
  }
}

int32_t* int32Data(const View& view) { return static_cast<int32_t*>(view.data); }

template <class Op>
std::optional<Op> unlessEmpty(const View& output, const Op& operation) {
  return output.shape.length() > 0 ? std::optional(operation) : std::nullopt;
}

}  // namespace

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

std::optional<Operation> makeTopK(const View& x, const TopKOptions& options, Outputs& outputs) {
  Rows input = rowsOf(x);
  if (options.width) {
    input.width = checkedCount("width", *options.width, input.width, "the length of a row");
  }
  const size_t k = checkedCount("k", options.k, input.width, "the width");
  const View values = outputs.next("out.values", x.dtype, x.shape.withWidth(k));
  const View indices = outputs.next("out.indices", DType::Int32, values.shape);
  requireApart(values, {&x});
  requireApart(indices, {&x, &values});
  return unlessEmpty(
      values, TopK{input, k, options.order, options.sorted, values.data, int32Data(indices)});
}

std::optional<Operation> makeArgSort(const View& x, Order order, Outputs& outputs) {
  const Rows input = rowsOf(x);
  const View indices = outputs.next("out", DType::Int32, x.shape);
  requireApart(indices, {&x});
  return unlessEmpty(indices, ArgSort{input, order, int32Data(indices)});
}

std::optional<Operation> makeSort(const View& x, Order order, Outputs& outputs) {
  const Rows input = rowsOf(x);
  const View values = outputs.next("out", x.dtype, x.shape);
  if (values.data != x.data) requireApart(values, {&x});
  return unlessEmpty(values, Sort{input, order, values.data});
}

std::optional<Operation> makeSortPairs(const View& keys, const View& values, Order order,
                                       Outputs& outputs) {
  const Rows input = rowsOf(keys);
  requireShape(values, keys.shape, "to match the keys");
  const View outKeys = outputs.next("out.keys", keys.dtype, keys.shape);
  const View outValues = outputs.next("out.values", values.dtype, keys.shape);
  requireApart(outKeys, {&keys, &values});
  requireApart(outValues, {&keys, &values, &outKeys});
  return unlessEmpty(outKeys, SortPairs{input, order, values.data, bytesOf(values.dtype),
                                        outKeys.data, outValues.data});
}

std::optional<Gather> makeGather(const View& x, const View& indices, Outputs& outputs) {
  const Rows input = rowsOf(x);
  requireInt32(indices);
  size_t perRow = indices.shape.length();
  if (x.shape.rank() > 1) {
    perRow = rowsOf(indices).width;
    requireShape(indices, x.shape.withWidth(perRow), "to go row by row with x");
  }
  const View values = outputs.next("out", x.dtype, indices.shape);
  requireApart(values, {&x, &indices});
  return unlessEmpty(values, Gather{input, int32Data(indices), perRow, values.data, nullptr});
}

std::optional<Operation> makeReadOnce(const View& x, Outputs& outputs) {
  const Rows input = rowsOf(x);
  const View sink = outputs.next("out", DType::Uint32, Shape(1));
  requireApart(sink, {&x});
  return unlessEmpty(x, ReadOnce{input, static_cast<uint32_t*>(sink.data)});
}

std::optional<Operation> makeVendorSort(const View& keys, const View& payload,
                                        VendorSort::Call call, double keyBits, Outputs& outputs) {
  const Rows input = rowsOf(keys);
  checkedCount("the number of keys", static_cast<double>(keys.shape.length()), kMaxWidth,
               "the vendor's limit");
  const size_t bits = checkedCount("keyBits", keyBits, 8 * bytesOf(keys.dtype), "the key's size");
  requireInt32(payload);
  requireShape(payload, keys.shape, "to match the keys");
  const View outKeys = outputs.next("out.keys", keys.dtype, keys.shape);
  const View outPayload = outputs.next("out.values", DType::Int32, keys.shape);
  requireApart(outKeys, {&keys, &payload});
  requireApart(outPayload, {&keys, &payload, &outKeys});
  return unlessEmpty(keys, VendorSort{call, input, static_cast<int>(bits), int32Data(payload),
                                      outKeys.data, int32Data(outPayload)});
}

void failGather(FaultWord fault, size_t width) {
  fail(ErrorCode::OutOfRange, "gather's indices must be from -1 to ",
       static_cast<int64_t>(width) - 1, ", but one was ", static_cast<int32_t>(fault));
}

void checkHostIndices(const Gather& gather) {
  const std::span indices(gather.indices, gather.input.count * gather.indicesPerRow);
  const auto width = static_cast<int64_t>(gather.input.width);
  const auto bad = std::ranges::find_if(indices, [&](int32_t i) { return i < -1 || i >= width; });
  if (bad != indices.end()) failGather(faultOf(*bad), gather.input.width);
}

}  // namespace hipsort
