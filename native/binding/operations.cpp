// Reads each operation's own arguments.
#include "binding/arguments.h"
#include "binding/call.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "core/validate.h"

namespace hipsort::binding {
namespace {

bool readNanLast(Napi::Value value) { return readChoice(value, "nan", {"greatest", "last"}) == 1; }

Order readSortOrder(const Napi::CallbackInfo& info) {
  return {readBoolean(own(info, 0), "descending", false), readNanLast(own(info, 1))};
}

Napi::Value topk(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const TopKOptions options{
      .k = readNumber(own(info, 0), "k"),
      .width = readOptional(own(info, 1), "width", readNumber),
      .order = {readBoolean(own(info, 2), "largest", true), readNanLast(own(info, 3))},
      .sorted = readBoolean(own(info, 4), "sorted", true),
  };
  return call.run(makeTopK(call.x(), options, call));
}

Napi::Value argsort(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  return call.run(makeArgSort(call.x(), readSortOrder(info), call));
}

Napi::Value sort(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  return call.run(makeSort(call.x(), readSortOrder(info), call));
}

Napi::Value sortPairs(const Napi::CallbackInfo& info) {
  Call call(info, "keys");
  View values =
      call.input(own(info, 2), "values", readOptional(own(info, 3), "valueDtype", readDType));
  if (!call.resident()) {
    requireLength(values, call.x().shape.length());
    values.shape = call.x().shape;
  }
  return call.run(makeSortPairs(call.x(), values, readSortOrder(info), call));
}

// A typed array has no shape, so its indices are dealt out evenly to the rows of x.
Shape hostIndicesShape(const Shape& x, size_t length) {
  if (x.rank() < 2) return Shape(length);
  const Shape shape = x.withWidth(x.rows() == 0 ? 0 : length / x.rows());
  if (shape.length() != length) {
    fail(ErrorCode::InvalidArgValue,
         "indices must have the same number of elements for each of the ", x.rows(),
         " rows of x, but has ", length);
  }
  return shape;
}

Napi::Value gather(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  View indices = call.input(own(info, 0), "indices", std::nullopt);
  if (!call.resident()) indices.shape = hostIndicesShape(call.x().shape, indices.shape.length());
  return call.run(makeGather(call.x(), indices, call));
}

Napi::Value readOnce(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  return call.run(makeReadOnce(call.x(), call));
}

Napi::Value vendorSort(const Napi::CallbackInfo& info) {
  Call call(info, "keys");
  const View payload = call.input(own(info, 0), "values", std::nullopt);
  const auto which = static_cast<VendorSort::Call>(
      readChoice(own(info, 1), "call", {"radix", "segmentedRadix", "segmentedMerge"}));
  return call.run(
      makeVendorSort(call.x(), payload, which, readNumber(own(info, 2), "keyBits"), call));
}

}  // namespace

void defineOperations(Napi::Object exports) {
  define(exports, "topk", topk);
  define(exports, "argsort", argsort);
  define(exports, "sort", sort);
  define(exports, "sortPairs", sortPairs);
  define(exports, "gather", gather);
  define(exports, "readOnce", readOnce);
  define(exports, "vendorSort", vendorSort);
}

}  // namespace hipsort::binding
