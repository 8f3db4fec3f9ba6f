#include "binding/arguments.h"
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

  void run() const {
    if (offsets && (lengths || width)) {
      fail(ErrorCode::InvalidArgValue, "offsets can't be combined with ",
           lengths ? "lengths" : "width", ", which is for rows; give only one of them");
    }
    if (offsets) return runOnSegments();
    const Rows input = leadingOf(x, width);
    const size_t count =
        lengths ? checkedFilledK(k, input.count) : checkedCount("k", k, input.width, "the width");
    if (lengths) checkLengths(*lengths, input);
    const View values = call.make(outValues, x.dtype, x.shape.withWidth(count));
    const View indices = call.make(outIndices, DType::Int32, values.shape);
    if (values.empty()) return;
    const TopK topk{input, count, order, sorted, values.data, indices.as<int32_t>()};
    if (!lengths) return call.run(topk);
    call.run(
        PrefixTopK{topk, call.reach<int32_t>(*lengths), call.errorWord({failLength, input.width})});
  }

  void runOnSegments() const {
    const SegmentedInput input(x, offsets);
    Shape shape(input.count());
    shape.append(checkedFilledK(k, input.count()));
    const View values = call.make(outValues, x.dtype, shape);
    const View indices = call.make(outIndices, DType::Int32, shape);
    if (values.empty()) return;
    call.run(
        RaggedTopK{input.segments(call), shape.width(), order, values.data, indices.as<int32_t>()});
  }
};

const Export kTopK = exported<TopKCall>("topk");

}  // namespace

}  // namespace hipsort::binding
