#include "binding/arguments.h"
#include "binding/ops/axis.h"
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
  Axis axis{call, x};

  void run() {
    const View terms = axis.moved(x);
    const SegmentedInput input(terms, offsets);
    const View sums = axis.make(out, sumTypeOf(x.dtype), terms.shape);
    if (!sums.empty())
      call.run(Scan{input.segments(call), exclusive, sums.data, overflowWord(call, x)});
    axis.finish();
  }
};

const Export kCumsum = exported<ScanCall>("cumsum");

}  // namespace

}  // namespace hipsort::binding
