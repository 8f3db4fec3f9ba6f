// Reads each operation's own arguments.
#include <deque>

#include "binding/call.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "ops/sampling/draw_call.h"
#include "ops/sort.h"
#include "ops/topk.h"

namespace hipsort::binding {
namespace {

bool readNanLast(Napi::Value value) { return readChoice(value, "nan", {"greatest", "last"}) == 1; }

Order readSortOrder(Napi::Value descending, Napi::Value nan) {
  return {readBoolean(descending, "descending", false), readNanLast(nan)};
}

// The three sorts' own arguments begin with these.
struct SortOptions {
  Order order;
  std::optional<View> offsets;

  SortOptions(const Napi::CallbackInfo& info, Call& call)
      : order(readSortOrder(own(info, 0), own(info, 1))),
        offsets(call.parameter(own(info, 2), "offsets")) {}
};

Napi::Value topk(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const TopKOptions options{
      .k = readNumber(own(info, 0), "k"),
      .width = readOptional(own(info, 1), "width", readNumber),
      .order = {readBoolean(own(info, 2), "largest", true), readNanLast(own(info, 3))},
      .sorted = readBoolean(own(info, 4), "sorted", true),
  };
  const auto lengths = call.parameter(own(info, 5), "lengths");
  const auto offsets = call.parameter(own(info, 6), "offsets");
  if (offsets && (lengths || options.width)) {
    fail(ErrorCode::InvalidArgValue, "offsets can't be combined with ",
         lengths ? "lengths" : "width", ", which is for rows; give only one of them");
  }
  if (offsets) return call.run(makeRaggedTopK(call.x(), *offsets, options.k, options.order, call));
  if (lengths) return call.run(makePrefixTopK(call.x(), *lengths, options, call));
  return call.run(makeTopK(call.x(), options, call));
}

Napi::Value argsort(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const auto [order, offsets] = SortOptions(info, call);
  return call.run(offsets ? makeRaggedArgSort(call.x(), *offsets, order, call)
                          : makeArgSort(call.x(), order, call));
}

Napi::Value sort(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const auto [order, offsets] = SortOptions(info, call);
  return call.run(offsets ? makeRaggedSort(call.x(), *offsets, order, call)
                          : makeSort(call.x(), order, call));
}

Napi::Value sortPairs(const Napi::CallbackInfo& info) {
  Call call(info, "keys");
  const auto [order, offsets] = SortOptions(info, call);
  const View values =
      call.companion(own(info, 3), "values", readOptional(own(info, 4), "valueDtype", readDType));
  return call.run(offsets ? makeRaggedSortPairs(call.x(), values, *offsets, order, call)
                          : makeSortPairs(call.x(), values, order, call));
}

// Each column has four arguments: its array, dtype, descending and nan. The first column is also x.
Napi::Value lexsort(const Napi::CallbackInfo& info) {
  Call call(info, "columns[0]");
  std::deque<std::string> names;
  std::vector<ColumnView> columns;
  for (size_t at = 0; at == 0 || !own(info, at).IsUndefined(); at += 4) {
    const View view =
        call.companion(own(info, at), names.emplace_back(concat("columns[", at / 4, "]")),
                       readOptional(own(info, at + 1), "dtype", readDType));
    columns.push_back({view, readSortOrder(own(info, at + 2), own(info, at + 3))});
  }
  return call.run(makeLexSort(columns, call));
}

Napi::Value cumsum(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const bool exclusive = readBoolean(own(info, 1), "exclusive", false);
  return call.run(makeScan(call.x(), call.parameter(own(info, 0), "offsets"), exclusive, call));
}

Napi::Value reduce(const Napi::CallbackInfo& info) {
  Call call(info, "x");
  const auto kind = static_cast<Reduction>(
      readChoice(own(info, 1), "reduction", {"sum", "mean", "argmax", "argmin"}));
  return call.run(makeReduce(call.x(), call.parameter(own(info, 0), "offsets"), kind, call));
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
  return call.run(makeVendorSort(call.x(), payload, which, readNumber(own(info, 2), "keyBits"),
                                 call.parameter(own(info, 3), "offsets"), call));
}

}  // namespace

void defineOperations(Napi::Object exports) {
  define(exports, "topk", topk);
  define(exports, "argsort", argsort);
  define(exports, "sort", sort);
  define(exports, "sortPairs", sortPairs);
  define(exports, "lexsort", lexsort);
  define(exports, "cumsum", cumsum);
  define(exports, "reduce", reduce);
  define(exports, "gather", gather);
  define(exports, "readOnce", readOnce);
  define(exports, "vendorSort", vendorSort);
}

}  // namespace hipsort::binding
