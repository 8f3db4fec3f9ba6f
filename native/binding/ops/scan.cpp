#include "binding/arguments.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"
#include "ops/sums.h"

namespace hipsort::binding {
namespace {

struct ScanCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  bool exclusive = call.boolean("exclusive", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");

  void run() const {
    const SegmentedInput input(x, offsets);
    const View sums = call.make(out, sumTypeOf(x.dtype), x.shape);
    if (!sums.empty()) call.run(Scan{input.segments(call), exclusive, sums.data});
  }
};

const Export kCumsum = exported<ScanCall>("cumsum");

}  // namespace

}  // namespace hipsort::binding
