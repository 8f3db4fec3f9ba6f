#include "binding/arguments.h"
#include "binding/ops/cast.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

// A dtype that holds every value of both exactly.
DType commonDType(const View& a, const View& b) {
  if (a.dtype == b.dtype) return a.dtype;
  const auto holdsBoth = [&](auto holds) {
    return holds(infoOf(a.dtype)) && holds(infoOf(b.dtype));
  };
  for (const DType dtype :
       {DType::Int32, DType::Float32, DType::Float64, DType::Int64, DType::Uint64}) {
    const DTypeInfo& wide = infoOf(dtype);
    if (holdsBoth([&](const DTypeInfo& own) {
          if (own.kind == wide.kind) return own.bytes <= wide.bytes;
          return own.bytes < wide.bytes && own.kind != NumberKind::Float &&
                 wide.kind != NumberKind::Unsigned;
        })) {
      return dtype;
    }
  }
  fail(ErrorCode::InvalidArgType, "no dtype holds both the ", infoOf(a.dtype).name, " of ", a.name,
       " and the ", infoOf(b.dtype).name, " of ", b.name, " exactly; cast() one of them");
}

struct SearchSortedCall {
  Arguments& call;
  View sorted = call.first("sorted");
  View given = call.array("values", "valueDtype");
  Output out = call.output("out");
  bool right = call.choice("side", {"left", "right"}) == 1;
  Order order = call.order("descending", false);

  void run() const {
    const size_t rows = rowsOf(sorted).count;
    View values = rows == 1 ? given : rowByRowWith(given, sorted);
    if (!values.resident && !given.dtypeIsGiven && values.dtype == carrierOf(sorted.dtype))
      values.dtype = sorted.dtype;
    const DType dtype = commonDType(sorted, values);
    const View positions = call.make(out, DType::Int32, values.shape);
    if (values.empty()) return;
    const SearchSorted op{rowsOf(castTo(call, sorted, dtype)),
                          order,
                          right,
                          castTo(call, values, dtype).data,
                          values.shape.length() / rows,
                          positions.as<int32_t>()};
    call.plan([op, sorted = sorted, values, positions](Pipeline& pipeline) {
      SearchSorted own = op;
      own.valid = pipeline.validityOf(sorted).valid;
      pipeline.run(own);
      pipeline.setValidity(positions, pipeline.validityOf(values));
    });
  }
};

const Export kSearchSorted = exported<SearchSortedCall, Nulls::Handled>("searchsorted");

}  // namespace

}  // namespace hipsort::binding
