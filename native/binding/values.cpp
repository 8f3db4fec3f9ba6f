#include "binding/values.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/error.h"

namespace hipsort::binding {
namespace {

std::string describe(Napi::Value value) {
  constexpr size_t kLongestString = 40;
  switch (value.Type()) {
    case napi_number:
      return numberText(value.As<Napi::Number>().DoubleValue());
    case napi_string:
      return concat("'", value.As<Napi::String>().Utf8Value().substr(0, kLongestString), "'");
    case napi_bigint:
      return value.ToString().Utf8Value() + "n";
    case napi_undefined:
      return "undefined";
    case napi_null:
    case napi_boolean:
      return value.ToString().Utf8Value();
    case napi_symbol:
      return "a symbol";
    case napi_function:
      return "a function";
    default:
      if (value.IsTypedArray()) return "a typed array";
      return value.IsArray() ? "an Array" : "an object";
  }
}

std::optional<DType> dtypeOf(napi_typedarray_type type) {
  switch (type) {
    case napi_int8_array:
      return DType::Int8;
    case napi_uint8_array:
    case napi_uint8_clamped_array:
      return DType::Uint8;
    case napi_int16_array:
      return DType::Int16;
    case napi_uint16_array:
      return DType::Uint16;
    case napi_int32_array:
      return DType::Int32;
    case napi_uint32_array:
      return DType::Uint32;
    case napi_float32_array:
      return DType::Float32;
    case napi_float64_array:
      return DType::Float64;
    case napi_bigint64_array:
      return DType::Int64;
    case napi_biguint64_array:
      return DType::Uint64;
    default:
      return std::nullopt;
  }
}

// Longer than any choice or dtype, so that a string which was cut off matches none.
using WordRoom = std::array<char, 24>;

// It takes one call of Node-API, where readString() takes three.
std::string_view readWord(Napi::Value value, std::string_view name, WordRoom& room) {
  size_t length = 0;
  if (napi_get_value_string_utf8(value.Env(), value, room.data(), room.size(), &length) != napi_ok)
    failType(name, "a string", value);
  return {room.data(), length};
}

}  // namespace

void failType(std::string_view name, std::string_view wanted, Napi::Value got) {
  fail(ErrorCode::InvalidArgType, name, " must be ", wanted, ", but got ", describe(got));
}

double readNumber(Napi::Value value, std::string_view name) {
  double number = 0;
  if (napi_get_value_double(value.Env(), value, &number) != napi_ok) {
    failType(name, "a number", value);
  }
  return number;
}

bool readBoolean(Napi::Value value, std::string_view name, bool fallback) {
  bool result = fallback;
  if (!value.IsEmpty() && napi_get_value_bool(value.Env(), value, &result) != napi_ok &&
      !value.IsUndefined()) {
    failType(name, "true or false", value);
  }
  return result;
}

std::string readString(Napi::Value value, std::string_view name) {
  if (!value.IsString()) failType(name, "a string", value);
  return value.As<Napi::String>().Utf8Value();
}

Napi::Function readFunction(Napi::Value value, std::string_view name) {
  if (!value.IsFunction()) failType(name, "a function", value);
  return value.As<Napi::Function>();
}

size_t readChoice(Napi::Value value, std::string_view name,
                  std::initializer_list<std::string_view> choices) {
  if (value.IsUndefined()) return 0;
  WordRoom room;
  const auto* found = std::ranges::find(choices, readWord(value, name, room));
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  std::string list;
  for (const std::string_view choice : choices)
    list += concat(list.empty() ? "'" : " or '", choice, "'");
  fail(ErrorCode::InvalidArgValue, name, " must be ", list, ", but got ", describe(value));
}

DType readDType(Napi::Value value, std::string_view name) {
  WordRoom room;
  const auto* found = std::ranges::find(kDTypes, readWord(value, name, room), &DTypeInfo::name);
  if (found != kDTypes.end()) return static_cast<DType>(found - kDTypes.begin());
  std::string list;
  for (const DTypeInfo& info : kDTypes) list += concat(info.name, ", ");
  fail(ErrorCode::InvalidArgValue, name, " must be one of ", list, "but got ", describe(value));
}

Shape readShape(Napi::Value value, std::string_view name) {
  if (!value.IsArray()) failType(name, "an array of sizes, such as [rows, width]", value);
  const auto sizes = value.As<Napi::Array>();
  const uint32_t rank = sizes.Length();
  if (rank > Shape::kMaxRank) {
    fail(ErrorCode::OutOfRange, name, " may have ", Shape::kMaxRank, " axes, but got ", rank);
  }
  Shape shape;
  double product = 1;  // Of the axes that aren't empty, so that no part of a shape overflows.
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const Napi::Value size = sizes.Get(axis);
    if (!size.IsNumber()) failType(concat(name, "[", axis, "]"), "a number", size);
    const double extent = size.As<Napi::Number>().DoubleValue();
    if (extent != std::floor(extent) || extent < 0) {
      fail(ErrorCode::InvalidArgValue, name, "[", axis, "] must be an integer from 0 up, but got ",
           numberText(extent));
    }
    product *= std::max(extent, 1.0);
    if (product > static_cast<double>(Shape::kMaxLength)) {
      fail(ErrorCode::OutOfRange, name, " may describe ", Shape::kMaxLength, " elements, but ",
           name, "[", axis, "] = ", numberText(extent), " takes it past that");
    }
    shape.append(static_cast<size_t>(extent));
  }
  return shape;
}

DType carrierOf(DType dtype) { return isHalf(dtype) ? DType::Uint16 : dtype; }

View readTypedArray(Napi::Value value, std::string_view name, std::optional<DType> dtype) {
  auto type = static_cast<napi_typedarray_type>(15);  // No type, yet within the enum's range.
  size_t length = 0;
  void* data = nullptr;
  napi_value buffer = nullptr;
  napi_get_typedarray_info(value.Env(), value, &type, &length, &data, &buffer, nullptr);
  const std::optional<DType> carrier = dtypeOf(type);
  if (!carrier) failType(name, "a typed array", value);
  if (dtype && carrierOf(*dtype) != *carrier) {
    fail(ErrorCode::InvalidArgType, name, " must be a typed array of ",
         infoOf(carrierOf(*dtype)).name, " for dtype ", infoOf(*dtype).name, ", but is one of ",
         infoOf(*carrier).name);
  }
  bool detached = false;
  if (length == 0) napi_is_detached_arraybuffer(value.Env(), buffer, &detached);
  if (detached) {
    fail(ErrorCode::InvalidArgValue, name,
         " is detached: its memory was transferred or disposed of");
  }
  return {name, data, dtype.value_or(*carrier), Shape(length)};
}

View reshaped(View view, const std::optional<Shape>& shape) {
  if (!shape) return view;
  if (shape->length() != view.shape.length()) {
    fail(ErrorCode::InvalidArgValue, "shape ", *shape, " holds ", shape->length(),
         " elements, but ", view.name, " has ", view.shape.length());
  }
  view.shape = *shape;
  return view;
}

View shapedLike(const View& view, const View& other) {
  if (view.resident) {
    if (view.shape != other.shape) requireShape(view, other.shape, concat("to match ", other.name));
    return view;
  }
  requireLength(view, other.shape.length());
  return reshaped(view, other.shape);
}

View rowByRowWith(const View& view, const View& x) {
  if (x.shape.rank() < 2) return view;
  const size_t rows = x.shape.rows();
  if (view.resident) {
    requireShape(view, x.shape.withWidth(rowsOf(view).width),
                 concat("to go row by row with ", x.name));
    return view;
  }
  const size_t length = view.shape.length();
  const Shape shape = x.shape.withWidth(rows == 0 ? 0 : length / rows);
  if (shape.length() != length) {
    fail(ErrorCode::InvalidArgValue, view.name,
         " must have the same number of elements for each of the ", rows, " rows of ", x.name,
         ", but has ", length);
  }
  return reshaped(view, shape);
}

void requireLength(const View& view, size_t length) {
  if (view.shape.length() != length) {
    fail(ErrorCode::InvalidArgValue, view.name, " must have ", length, " elements, but has ",
         view.shape.length());
  }
}

}  // namespace hipsort::binding
