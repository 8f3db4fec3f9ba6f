#include "binding/positions.h"

#include "common/error.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failResidentPosition(int32_t value, uint32_t kind, size_t dtype) {
  fail(ErrorCode::OutOfRange, "indices, offsets and lengths must be integers that fit an int32, ",
       "but element ", Cast::positionIn(value, kind), " of a resident ", kDTypes.at(dtype).name,
       " array was not");
}

template <class Bits>
std::string elementText(Bits bits, DType dtype) {
  const auto format = NumberFormat<Bits>::of(dtype);
  if (format.isFloat()) return numberText(format.real(bits));
  return format.isNegative(bits) ? concat(static_cast<int64_t>(format.extended(bits)))
                                 : concat(bits);
}

// A GPU's addon has no CPU backend to run this.
template <class Bits>
void narrowOnHost(const Cast& op, std::string_view name) {
  const Converter<Bits, uint32_t> convert(op);
  for (size_t i = 0; i < op.length; ++i) {
    const Bits bits = static_cast<const Bits*>(op.data)[i];
    bool fits = true;
    static_cast<uint32_t*>(op.values)[i] = convert(bits, fits);
    if (fits) continue;
    fail(ErrorCode::OutOfRange, name, "[", i, "] must be an integer that fits an int32, but got ",
         elementText(bits, op.from));
  }
}

}  // namespace

View positionsOf(Call& call, const View& view) {
  if (view.dtype == DType::Int32) return view;
  if (bytesOf(view.dtype) < 4 || view.dtype == DType::Float32) {
    fail(ErrorCode::InvalidArgType, view.name,
         " must be int32, uint32, int64, uint64 or float64, but is ", infoOf(view.dtype).name,
         "; cast() converts it");
  }
  View narrow = view;
  narrow.dtype = DType::Int32;
  if (view.empty()) return narrow;
  narrow.data = view.resident ? call.temporary(narrow.bytes()) : call.hostTemporary(narrow.bytes());
  Cast op{view.data, view.dtype, view.shape.length(), DType::Int32, narrow.data, true, nullptr};
  if (view.resident) {
    op.error = call.errorWord({failResidentPosition, static_cast<size_t>(view.dtype)});
    call.plan([op, view](Pipeline& pipeline) {
      Cast own = op;
      own.valid = pipeline.validityOf(view).valid;
      pipeline.run(own);
    });
  } else if (view.dtype == DType::Uint32) {
    narrowOnHost<uint32_t>(op, view.name);
  } else {
    narrowOnHost<uint64_t>(op, view.name);
  }
  return narrow;
}

}  // namespace hipsort::binding
