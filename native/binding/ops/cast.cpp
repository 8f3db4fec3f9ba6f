#include "binding/ops/cast.h"

#include <cstring>

#include "binding/arguments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failCast(int32_t value, uint32_t kind, size_t dtypes) {
  const bool fromFloat = kDTypes.at(dtypes / kDTypes.size()).kind == NumberKind::Float;
  fail(ErrorCode::OutOfRange, "cast's x[", Cast::positionIn(value, kind), "] ",
       fromFloat ? "is NaN or " : "", "doesn't fit ", kDTypes[dtypes % kDTypes.size()].name);
}

Cast castOf(Call& call, const View& x, DType to, void* values) {
  Cast op{x.data, x.dtype, x.shape.length(), to, values, false, nullptr};
  if (x.dtype == to) {
    // As integers, NaNs keep their bits.
    if (to == DType::Float64) op.from = op.to = DType::Uint64;
    if (to == DType::Float32) op.from = op.to = DType::Uint32;
    if (isHalf(to)) op.from = op.to = DType::Uint16;
  } else if (infoOf(to).kind != NumberKind::Float) {
    op.error = call.errorWord(
        {failCast, static_cast<size_t>(x.dtype) * kDTypes.size() + static_cast<size_t>(to)});
  }
  return op;
}

struct CastCall {
  Arguments& call;
  View x = call.first("x");
  Napi::Value to = call.value("to");
  Output out = call.output("out");

  void run() const {
    const DType dtype = readDType(to, "dtype");
    const View values = call.make(out, dtype, x.shape);
    const bool mayFail = dtype != x.dtype && infoOf(dtype).kind != NumberKind::Float;
    if (x.empty()) return;
    if (!call.resident() && call.isGiven(out) && mayFail) {
      // A value that doesn't fit leaves the caller's array as it was.
      std::memcpy(values.data, castTo(call, x, dtype).data, values.bytes());
      return;
    }
    call.plan([op = castOf(call, x, dtype, values.data), x = x, values](Pipeline& pipeline) {
      const Validity validity = pipeline.validityOf(x);
      Cast own = op;
      own.valid = validity.valid;
      pipeline.run(own);
      pipeline.setValidity(values, validity);
    });
  }
};

const Export kCast = exported<CastCall, Nulls::Handled>("cast");

}  // namespace

View castTo(Call& call, const View& view, DType dtype) {
  View copy = view;
  copy.dtype = dtype;
  if (view.dtype == dtype || view.empty()) return copy;
  copy.data = call.temporary(copy.bytes());
  call.run(castOf(call, view, dtype, copy.data));
  return copy;
}

}  // namespace hipsort::binding
