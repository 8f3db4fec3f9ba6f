#include "ops/sort.h"

#include <algorithm>

#include "common/error.h"
#include "ops/sums.h"

namespace hipsort {
namespace {

void requireFlat(const View& view, std::string_view because) {
  if (view.shape.rank() != 1) {
    fail(ErrorCode::InvalidArgValue, view.name, " has shape ", view.shape, ", but must be flat ",
         because);
  }
}

// Checks an input's segments, and then makes outputs that overlap nothing that the call uses.
class SegmentedCall {
 public:
  SegmentedCall(const View& x, const std::optional<View>& offsets, CallSite& site)
      : offsets_(offsets), site_(site) {
    const Rows rows = rowsOf(x);
    segments_ = {x.data, x.dtype, x.shape.length(), rows.count, rows.width, nullptr, nullptr};
    if (!offsets) return;
    requireFlat(x, "to be cut at offsets");
    segments_.longest = longestSegment(*offsets, rows.width);
    segments_.count = offsets->shape.length() - 1;
  }

  size_t count() const { return segments_.count; }

  View output(std::string_view name, DType dtype, const Shape& shape,
              std::initializer_list<const View*> others) const {
    const View view = site_.output(name, dtype, shape);
    requireApart(view, others);
    if (offsets_) requireApart(view, {&*offsets_});
    return view;
  }

  // Call it last: it may queue a copy of the offsets.
  Segments segments() const {
    Segments result = segments_;
    if (offsets_) {
      result.offsets = site_.reach<int32_t>(*offsets_);
      result.error = site_.errorWord(result.length);
    }
    return result;
  }

 private:
  std::optional<View> offsets_;
  CallSite& site_;
  Segments segments_{};
};

DType resultTypeOf(Reduction kind, DType dtype) {
  if (kind == Reduction::Sum) return sumTypeOf(dtype);
  return kind == Reduction::Mean ? meanTypeOf(dtype) : DType::Int32;
}

Shape withoutLastAxis(const Shape& shape) {
  Shape result;
  for (size_t axis = 0; axis + 1 < shape.rank(); ++axis) result.append(shape[axis]);
  return result;
}

}  // namespace

size_t longestSegment(const View& view, size_t length) {
  requireDType(view, DType::Int32);
  requireFlat(view, "(n + 1 positions for n segments)");
  if (rowsOf(view).width == 0) {
    fail(ErrorCode::InvalidArgValue,
         "offsets is empty, but needs n + 1 positions for n segments, such as [0] for none");
  }
  if (view.resident) return length;
  const std::span offsets(view.as<int32_t>(), view.shape.length());
  int64_t longest = 0;
  int64_t previous = std::max(offsets[0], 0);
  for (size_t i = 0; i < offsets.size(); ++i) {
    const int64_t offset = offsets[i];
    if (offset < previous || offset > static_cast<int64_t>(length)) {
      fail(ErrorCode::OutOfRange, "offsets must ascend from 0 to at most ", length,
           ", but offsets[", i, "] is ", offset,
           i > 0 && offset < previous ? concat(", after ", previous) : "");
    }
    longest = std::max(longest, offset - previous);
    previous = offset;
  }
  return static_cast<size_t>(longest);
}

std::optional<Operation> makeRaggedTopK(const View& x, const View& offsets, double k, Order order,
                                        CallSite& site) {
  const SegmentedCall call(x, offsets, site);
  Shape shape(call.count());
  shape.append(checkedFilledK(k, call.count()));
  const View values = call.output("out.values", x.dtype, shape, {&x});
  const View indices = call.output("out.indices", DType::Int32, shape, {&x, &values});
  RaggedSort op{call.segments(), order, Zeros::Equal, shape.width(),
                    extremeBits(x.dtype, order.descending)};
  op.keys = values.data;
  op.indices = indices.as<int32_t>();
  return unlessEmpty(values, op);
}

std::optional<Operation> makeRaggedArgSort(const View& x, const View& offsets, Order order,
                                           CallSite& site) {
  const SegmentedCall call(x, offsets, site);
  const View indices = call.output("out", DType::Int32, x.shape, {&x});
  RaggedSort op{call.segments(), order, Zeros::Equal};
  op.indices = indices.as<int32_t>();
  return unlessEmpty(indices, op);
}

std::optional<Operation> makeRaggedSort(const View& x, const View& offsets, Order order,
                                        CallSite& site) {
  const SegmentedCall call(x, offsets, site);
  const View values = call.output("out", x.dtype, x.shape, {});
  if (values.data != x.data) requireApart(values, {&x});
  RaggedSort op{call.segments(), order, Zeros::Signed};
  op.keys = values.data;
  return unlessEmpty(values, op);
}

std::optional<Operation> makeRaggedSortPairs(const View& keys, const View& values,
                                             const View& offsets, Order order, CallSite& site) {
  const SegmentedCall call(keys, offsets, site);
  requireShape(values, keys.shape, "to match the keys");
  const View outKeys = call.output("out.keys", keys.dtype, keys.shape, {&keys, &values});
  const View outValues =
      call.output("out.values", values.dtype, keys.shape, {&keys, &values, &outKeys});
  RaggedSort op{call.segments(), order, Zeros::Equal};
  op.keys = outKeys.data;
  op.sortedPayload = outValues.data;
  op.payload = values.data;
  op.payloadBytes = bytesOf(values.dtype);
  return unlessEmpty(outKeys, op);
}

std::optional<Operation> makeLexSort(std::span<const ColumnView> columns, CallSite& site) {
  const View& first = columns[0].view;
  const Rows rows = rowsOf(first);
  for (const auto& [view, order] : columns) requireShape(view, first.shape, "to match columns[0]");
  const View indices = site.output("out", DType::Int32, first.shape);
  LexSort op{{}, rows.count, rows.width, indices.as<int32_t>()};
  for (const auto& [view, order] : columns) {
    requireApart(indices, {&view});
    op.columns.push_back({view.data, view.dtype, order});
  }
  if (columns.size() == 1) return unlessEmpty(indices, ArgSort{rows, columns[0].order, op.indices});
  return unlessEmpty(indices, op);
}

std::optional<Operation> makeScan(const View& x, const std::optional<View>& offsets, bool exclusive,
                                  CallSite& site) {
  const SegmentedCall call(x, offsets, site);
  const View sums = call.output("out", sumTypeOf(x.dtype), x.shape, {&x});
  return unlessEmpty(sums, Scan{call.segments(), exclusive, sums.data});
}

std::optional<Operation> makeReduce(const View& x, const std::optional<View>& offsets,
                                    Reduction kind, CallSite& site) {
  const SegmentedCall call(x, offsets, site);
  const Shape shape = offsets ? Shape(call.count()) : withoutLastAxis(x.shape);
  const View results = call.output("out", resultTypeOf(kind, x.dtype), shape, {&x});
  return unlessEmpty(results, Reduce{call.segments(), kind, results.data});
}

}  // namespace hipsort
