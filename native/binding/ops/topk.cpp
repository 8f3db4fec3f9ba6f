#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/masks.h"
#include "binding/ops/segments.h"
#include "binding/ops/validity.h"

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

struct RowsTopK {
  View x;
  View values;
  View indices;
  std::optional<View> lengths;
  PrefixTopK op;  // Its lengths may be null.
  Mask mask;

  void operator()(Pipeline& pipeline) const {
    const Validity validity = pipeline.validityOf(x);
    select(pipeline, maskWith(pipeline, validity.valid));
    const size_t rows = op.topk.input.count;
    const Validity ofRows = bothOf(pipeline, validityOfRows(pipeline, x, validity),
                                   lengths ? pipeline.validityOf(*lengths) : Validity{}, rows);
    const Validity ofResults = repeated(pipeline, ofRows, rows, op.topk.k);
    pipeline.setValidity(values, ofResults);
    pipeline.setValidity(indices, ofResults);
  }

  Mask maskWith(Pipeline& pipeline, const uint32_t* valid) const {
    const Rows& input = op.topk.input;
    if (valid == nullptr || input.width == 0) return mask;
    const Mask own{maskOfRows(pipeline, valid, input), maskWords(input.width)};
    if (mask.words == nullptr) return own;
    const StridedBits given{.from = mask.words,
                            .rows = input.count,
                            .width = input.width,
                            .rowStride = mask.stride * kMaskBits,
                            .rowsStartWords = true};
    return {pipeline.makeMask(given, input.count * own.stride, own.words), own.stride};
  }

  void select(Pipeline& pipeline, Mask allowed) const {
    const TopK& topk = op.topk;
    // A mask of no words has no address.
    if (allowed.words == nullptr && (op.lengths != nullptr || topk.input.width > 0)) {
      return pipeline.run(op.lengths != nullptr ? Work(op) : Work(topk));
    }
    Segments rows = segmentsOf(x);
    rows.error = op.error;
    pipeline.run(RaggedTopK{rows,
                            topk.k,
                            topk.order,
                            topk.values,
                            topk.indices,
                            {allowed, topk.input.width, op.lengths}});
  }
};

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
    const Mask allowed{mask ? call.addressOf<uint32_t>(*mask) : nullptr, stride};
    call.plan(RowsTopK{moved, values, indices, lengths, {topk, limits, error}, allowed});
    axis.finish();
  }

  void runOnSegments() const {
    SegmentedInput input(x, offsets, mask);
    Shape shape(input.count());
    shape.append(checkedFilledK(k, input.count()));
    const View values = call.make(outValues, x.dtype, shape);
    const View indices = call.make(outIndices, DType::Int32, shape);
    if (values.empty()) return;
    input.place(call);
    call.plan([input, order = order, values, indices](Pipeline& pipeline) {
      const Validity validity = input.validity(pipeline);
      pipeline.run(RaggedTopK{input.segments(),
                              values.shape.width(),
                              order,
                              values.data,
                              indices.as<int32_t>(),
                              {{validity.valid}}});
      input.padResults(pipeline, values, validity);
      input.padResults(pipeline, indices, validity);
    });
  }
};

const Export kTopK = exported<TopKCall, Nulls::Handled, Copies::OptionsAndOutputs>("topk");

}  // namespace

}  // namespace hipsort::binding
