// The part of hipsort/arrow that is too slow in JavaScript.
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "tables/equal_strings.h"

namespace hipsort::binding {
namespace {

// Takes (bytes, offsets or stride, nulls, groups, leaders).
Napi::Value groupStrings(const Napi::CallbackInfo& info) {
  const View groups = readTypedArray(info[3], "groups", DType::Int32);
  const size_t count = rowsOf(groups).width;
  const auto readColumn = [&](size_t at, std::string_view name, DType dtype) {
    const View view = readTypedArray(info[at], name, dtype);
    requireLength(view, count);
    return view;
  };
  ByteStrings strings{readTypedArray(info[0], "bytes", DType::Uint8), std::nullopt, 0, nullptr};
  if (info[1].IsNumber()) {
    strings.stride = checkedCount("stride", readNumber(info[1], "stride"), INT32_MAX, "an int32");
  } else {
    const View& offsets = strings.offsets.emplace(readTypedArray(info[1], "offsets", std::nullopt));
    if (offsets.dtype != DType::Int64) requireDType(offsets, DType::Int32);
    requireLength(offsets, count + 1);
  }
  if (!info[2].IsUndefined()) strings.nulls = readColumn(2, "nulls", DType::Uint8).as<uint8_t>();
  auto* leaders = readColumn(4, "leaders", DType::Int32).as<int32_t>();
  return Napi::Value::From(info.Env(),
                           groupEqualStrings(strings, {groups.as<int32_t>(), count}, leaders));
}

}  // namespace

void defineTables(Napi::Object exports) { define(exports, "groupStrings", groupStrings); }

}  // namespace hipsort::binding
