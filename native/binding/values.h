// Reads JavaScript values, or refuses them by name.
#pragma once

#include <napi.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "ops/call_site.h"

namespace hipsort::binding {

[[noreturn]] void failType(std::string_view name, std::string_view wanted, Napi::Value got);

double readNumber(Napi::Value value, std::string_view name);
bool readBoolean(Napi::Value value, std::string_view name, bool fallback);
std::string readString(Napi::Value value, std::string_view name);
Napi::Function readFunction(Napi::Value value, std::string_view name);
// The position of a string among `choices`. Undefined is the first.
size_t readChoice(Napi::Value value, std::string_view name,
                  std::initializer_list<std::string_view> choices);
DType readDType(Napi::Value value, std::string_view name);

// This can run getters, so call it before taking any pointer into a typed array.
Shape readShape(Napi::Value value, std::string_view name);

// `read(value, name)`, or nothing for undefined.
template <class Read>
auto readOptional(Napi::Value value, std::string_view name, const Read& read) {
  return value.IsUndefined() ? std::nullopt : std::optional(read(value, name));
}

// The dtype of the typed array that holds `dtype`: half types are kept as uint16 bits.
DType carrierOf(DType dtype);

// A flat view of a typed array, valid until JavaScript next runs. `dtype` must be one it can hold.
View readTypedArray(Napi::Value value, std::string_view name, std::optional<DType> dtype);

// `view` in a shape of the same length.
View reshaped(View view, const std::optional<Shape>& shape);

// `view` with an element for each of `other`'s. A typed array takes on that shape.
View shapedLike(const View& view, const View& other);

// `view` with a row for each row of `x`, or in any shape if `x` is flat. A typed array has no
// shape, so its elements are dealt out evenly.
View rowByRowWith(const View& view, const View& x);

void requireLength(const View& view, size_t length);

}  // namespace hipsort::binding
