#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/masks.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failLength(int32_t length, uint32_t /*kind*/, size_t width) {
  fail(ErrorCode::OutOfRange, "lengths must be from 0 to ", width, " (the width), but one was ",
       length);
}

void checkLengths(const View& lengths, const Rows& input) {
  requireDType(lengths, DType::Int32);
  requireOneARow(lengths, input.count);
  for (size_t row = 0; !lengths.resident && row < input.count; ++row) {
    const int32_t length = lengths.as<int32_t>()[row];
    if (static_cast<uint32_t>(length) > input.width) failLength(length, 1, input.width);
  }
}

struct TopKCall {
  Arguments& call;
  View x = call.first("x");
  double k = call.number("k");
  Output outValues = call.output("out.values", "x");
  Output outIndices = call.output("out.indices");
  Order order = call.order("largest", true);
  bool sorted = call.boolean("sorted", true);
  std::optional<double> width = call.optionalNumber("width");
  std::optional<View> lengths = call.optionalArray("lengths", "integers");
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  std::optional<View> mask = call.optionalArray("mask");
  Axis axis{call, x};

  void run() {
    if (offsets && (lengths || width)) {
      fail(ErrorCode::InvalidArgValue, "offsets can't be combined with ",
           lengths ? "lengths" : "width", ", which is for rows; give only one of them");
    }
    offsets ? runOnSegments() : runOnRows();
  }

  void runOnRows() {
    const View moved = axis.moved(x);
    const Rows input = leadingOf(moved, width);
    const size_t count = lengths || mask ? checkedFilledK(k, input.count)
                                         : checkedCount("k", k, input.width, "the width");
    if (lengths) checkLengths(*lengths, input);
    const size_t stride = mask ? maskStride(*mask, input) : 0;
    const View values = axis.make(outValues, x.dtype, moved.shape.withWidth(count));
    const View indices = axis.make(outIndices, DType::Int32, values.shape);
    if (values.empty()) return;
    const TopK topk{input, count, order, sorted, values.data, indices.as<int32_t>()};
    const int32_t* limits = lengths ? call.addressOf<int32_t>(*lengths) : nullptr;
    ErrorWord* error = lengths ? call.errorWord({failLength, input.width}) : nullptr;
    if (mask) {
      const Segments rows{input.data, input.dtype, x.shape.length(), input.count, input.stride,
                          nullptr,    error};
      call.run(RaggedTopK{rows,
                          count,
                          order,
                          topk.values,
                          topk.indices,
                          {{call.addressOf<uint32_t>(*mask), stride}, input.width, limits}});
    } else if (lengths) {
      call.run(PrefixTopK{topk, limits, error});
    } else {
      call.run(topk);
    }
    axis.finish();
  }

  void runOnSegments() const {
    const SegmentedInput input(x, offsets);
    if (mask) maskStride(*mask, rowsOf(x));
    Shape shape(input.count());
    shape.append(checkedFilledK(k, input.count()));
    const View values = call.make(outValues, x.dtype, shape);
    const View indices = call.make(outIndices, DType::Int32, shape);
    if (values.empty()) return;
    call.run(RaggedTopK{input.segments(call),
                        shape.width(),
                        order,
                        values.data,
                        indices.as<int32_t>(),
                        {{mask ? call.addressOf<uint32_t>(*mask) : nullptr}}});
  }
};

const Export kTopK = exported<TopKCall>("topk");

}  // namespace

}  // namespace hipsort::binding
