#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/segments.h"
#include "binding/ops/validity.h"
#include "ops/sums.h"

namespace hipsort::binding {
namespace {

DType resultTypeOf(Reduction kind, DType dtype) {
  if (kind == Reduction::Sum) return sumTypeOf(dtype);
  return kind == Reduction::Mean ? meanTypeOf(dtype) : DType::Int32;
}

Shape withoutLastAxis(const Shape& shape) {
  Shape result;
  for (size_t axis = 0; axis + 1 < shape.rank(); ++axis) result.append(shape[axis]);
  return result;
}

template <Reduction kKind>
struct ReduceCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  bool nanLast = kKind >= Reduction::ArgMax && call.choice("nan", {"greatest", "last"}) == 1;
  std::optional<View> mask = call.optionalArray("mask");
  Axis axis{call, x};

  void run() {
    const size_t stride = axis.strideIn(x.shape);
    // A mask is given with the axis last.
    const bool isStrided = kKind <= Reduction::Mean && stride > 1 && !x.empty() && !mask;
    const View terms = isStrided ? axis.described(x) : axis.moved(x);
    SegmentedInput input(terms, offsets, mask);
    const Shape shape = offsets ? Shape(input.count()) : withoutLastAxis(terms.shape);
    const View results = call.make(out, resultTypeOf(kKind, x.dtype), shape);
    if (results.empty()) return;
    input.place(call);
    ErrorWord* overflow = kKind == Reduction::Sum ? overflowWord(call, x) : nullptr;
    if (isStrided) {
      const StridedSum op{{input.segments(), kKind, results.data, false, overflow}, stride};
      return call.plan([op, x = x, input, results](Pipeline& pipeline) {
        const Validity validity = pipeline.validityOf(x);
        StridedSum own = op;
        own.reduce.valid.words = validity.valid;
        pipeline.run(own);
        if (validity.present != nullptr)
          input.padResults(pipeline, results, input.validity(pipeline));
      });
    }
    call.plan([input, results, overflow, nanLast = nanLast](Pipeline& pipeline) {
      const Validity validity = input.validity(pipeline);
      Reduce op{input.segments(), kKind, results.data, nanLast, overflow, {validity.valid}};
      if (kKind == Reduction::Mean) op.valid = indexed(pipeline, validity.valid, op.input.length);
      pipeline.run(op);
      input.padResults(pipeline, results, validity);
    });
  }
};

const Export kSum = exported<ReduceCall<Reduction::Sum>, Nulls::Handled>("sum");
const Export kMean = exported<ReduceCall<Reduction::Mean>, Nulls::Handled>("mean");
const Export kArgMax = exported<ReduceCall<Reduction::ArgMax>, Nulls::Handled>("argmax");
const Export kArgMin = exported<ReduceCall<Reduction::ArgMin>, Nulls::Handled>("argmin");

}  // namespace

}  // namespace hipsort::binding
