#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"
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
  Axis axis{call, x};

  void run() {
    const View terms = axis.moved(x);
    const SegmentedInput input(terms, offsets);
    const Shape shape = offsets ? Shape(input.count()) : withoutLastAxis(terms.shape);
    const View results = call.make(out, resultTypeOf(kKind, x.dtype), shape);
    if (results.empty()) return;
    ErrorWord* overflow = kKind == Reduction::Sum ? overflowWord(call, x) : nullptr;
    call.run(Reduce{input.segments(call), kKind, results.data, nanLast, overflow});
  }
};

const Export kSum = exported<ReduceCall<Reduction::Sum>>("sum");
const Export kMean = exported<ReduceCall<Reduction::Mean>>("mean");
const Export kArgMax = exported<ReduceCall<Reduction::ArgMax>>("argmax");
const Export kArgMin = exported<ReduceCall<Reduction::ArgMin>>("argmin");

}  // namespace

}  // namespace hipsort::binding
