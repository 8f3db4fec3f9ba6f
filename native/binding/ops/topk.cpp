#include "ops/topk.h"

#include <algorithm>
#include <span>

#include "common/error.h"
#include "ops/sort.h"

namespace hipsort {
namespace {

// Checked before the work, so that a bad one leaves the output as it was.
void checkIndices(const View& view, size_t width) {
  const std::span indices(view.as<int32_t>(), view.shape.length());
  const auto most = static_cast<uint32_t>(width);
  const auto isBad = [most](int32_t index) { return static_cast<uint32_t>(index) + 1 > most; };
  if (std::ranges::count_if(indices, isBad) == 0) return;  // Unlike a search, this is vectorised.
  const auto bad = std::ranges::find_if(indices, isBad);
  if (bad != indices.end()) throwErrorWord(errorWordOf(*bad), width);
}

}  // namespace

std::optional<Operation> makeTopK(const View& x, const TopKOptions& options, CallSite& site) {
  const Rows input = leadingOf(x, options.width);
  const size_t k = checkedCount("k", options.k, input.width, "the width");
  const View values = site.output("out.values", x.dtype, x.shape.withWidth(k));
  const View indices = site.output("out.indices", DType::Int32, values.shape);
  requireApart(values, {&x});
  requireApart(indices, {&x, &values});
  return unlessEmpty(
      values, TopK{input, k, options.order, options.sorted, values.data, indices.as<int32_t>()});
}

std::optional<Operation> makeArgSort(const View& x, Order order, CallSite& site) {
  const Rows input = rowsOf(x);
  const View indices = site.output("out", DType::Int32, x.shape);
  requireApart(indices, {&x});
  return unlessEmpty(indices, ArgSort{input, order, indices.as<int32_t>()});
}

std::optional<Operation> makeSort(const View& x, Order order, CallSite& site) {
  const Rows input = rowsOf(x);
  const View values = site.output("out", x.dtype, x.shape);
  if (values.data != x.data) requireApart(values, {&x});
  return unlessEmpty(values, Sort{input, order, values.data});
}

std::optional<Operation> makeSortPairs(const View& keys, const View& values, Order order,
                                       CallSite& site) {
  const Rows input = rowsOf(keys);
  requireShape(values, keys.shape, "to match the keys");
  const View outKeys = site.output("out.keys", keys.dtype, keys.shape);
  const View outValues = site.output("out.values", values.dtype, keys.shape);
  requireApart(outKeys, {&keys, &values});
  requireApart(outValues, {&keys, &values, &outKeys});
  return unlessEmpty(outKeys, SortPairs{input, order, values.data, bytesOf(values.dtype),
                                        outKeys.data, outValues.data});
}

std::optional<Operation> makeGather(const View& x, const View& indices, CallSite& site) {
  const Rows input = rowsOf(x);
  requireDType(indices, DType::Int32, "; convert them, as with Int32Array.from()");
  size_t perRow = indices.shape.length();
  if (x.shape.rank() > 1) {
    perRow = rowsOf(indices).width;
    requireShape(indices, x.shape.withWidth(perRow), "to go row by row with x");
  }
  const View values = site.output("out", x.dtype, indices.shape);
  requireApart(values, {&x, &indices});
  if (!indices.resident) checkIndices(indices, input.width);
  return unlessEmpty(values, Gather{input, indices.as<int32_t>(), perRow, values.data,
                                    site.errorWord(input.width)});
}

std::optional<Operation> makeReadOnce(const View& x, CallSite& site) {
  const Rows input = rowsOf(x);
  const View sink = site.output("out", DType::Uint32, Shape(1));
  requireApart(sink, {&x});
  return unlessEmpty(x, ReadOnce{input, static_cast<uint32_t*>(sink.data)});
}

std::optional<Operation> makeVendorSort(const View& keys, const View& payload,
                                        VendorSort::Call call, double keyBits,
                                        const std::optional<View>& offsets, CallSite& site) {
  const Rows input = rowsOf(keys);
  checkedCount("the number of keys", static_cast<double>(keys.shape.length()), kMaxWidth,
               "the vendor's limit");
  const size_t bits = checkedCount("keyBits", keyBits, 8 * bytesOf(keys.dtype), "the key's size");
  if (offsets) {
    // The vendor trusts them.
    if (offsets->resident) fail(ErrorCode::InvalidArgType, "offsets must be a typed array");
    longestSegment(*offsets, keys.shape.length());
  }
  requireDType(payload, DType::Int32);
  requireShape(payload, keys.shape, "to match the keys");
  const View outKeys = site.output("out.keys", keys.dtype, keys.shape);
  const View outPayload = site.output("out.values", DType::Int32, keys.shape);
  requireApart(outKeys, {&keys, &payload});
  requireApart(outPayload, {&keys, &payload, &outKeys});
  return unlessEmpty(
      keys, VendorSort{call, input, static_cast<int>(bits), payload.as<int32_t>(), outKeys.data,
                       outPayload.as<int32_t>(), offsets ? site.reach<int32_t>(*offsets) : nullptr,
                       offsets ? offsets->shape.length() - 1 : input.count});
}

}  // namespace hipsort
