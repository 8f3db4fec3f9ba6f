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
    SegmentedInput input(terms, offsets);
    const View sums = axis.make(out, sumTypeOf(x.dtype), terms.shape);
    if (sums.empty()) return;
    input.place(call);
    call.plan(
        [input, sums, exclusive = exclusive, overflow = overflowWord(call, x)](Pipeline& own) {
          const Validity validity = input.validity(own);
          own.run(Scan{input.segments(), exclusive, sums.data, overflow, validity.valid});
          // The sum so far is known at a null too.
          own.setValidity(sums, Validity::ofPadding(validity.present));
        });
    axis.finish();
  }
};

const Export kCumsum = exported<ScanCall, Nulls::Handled>("cumsum");

}  // namespace

}  // namespace hipsort::binding
