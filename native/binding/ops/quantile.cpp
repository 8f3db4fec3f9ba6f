#include <algorithm>

#include "binding/arguments.h"
#include "binding/ops/segments.h"
#include "binding/ops/sorting.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

bool suitsGpuSelect(const Segments& input, size_t quantiles, backend::Tuning& gpu) {
  // Without elements there would be no sort, and so nothing to check the offsets.
  if (input.length == 0 || quantiles <= 4) return true;
  if (quantiles > SelectQuantiles::kMostQuantiles) return false;
  // A row of middling length is searched once for each quantile, so for many a sort is quicker.
  const bool isMiddling =
      input.offsets != nullptr || (input.longest > 256 && input.longest < size_t{1} << 16);
  return !isMiddling || !gpu.reaches("sortForQuantiles", static_cast<double>(quantiles));
}

// `gpu` is null on the CPU.
void findQuantiles(Pipeline& pipeline, const SegmentedInput& input, const Quantiles& wanted,
                   const uint32_t* validBits, backend::Tuning* gpu) {
  const View& x = input.view();
  Segments segments = input.segments();
  // A GPU counts the mask's bits as it reads them.
  if (gpu != nullptr && suitsGpuSelect(segments, wanted.count, *gpu))
    return pipeline.run(SelectQuantiles{segments, wanted, {validBits}});
  const IndexedMask valid = indexed(pipeline, validBits, segments.length);
  if (gpu == nullptr && SelectQuantiles::suitsCpu(segments, wanted.count)) {
    return pipeline.run(SelectQuantiles{segments, wanted, valid});
  }
  if (!x.empty()) {
    void* sorted = pipeline.temporary(x.bytes());
    runSort(pipeline, segments, {}, validBits, sorted);
    segments.data = sorted;
  }
  pipeline.run(PickQuantiles{segments, wanted, valid});
}

struct QuantileCall {
  Arguments& call;
  View x = call.first("x");
  // One of these two is there.
  Napi::Value one = call.value("q", "scalar");
  std::optional<View> list = call.optionalArray("q", "list");
  Output out = call.output("out");
  QuantileMethod method =
      static_cast<QuantileMethod>(call.choice("method", {"linear", "lower", "higher", "nearest"}));
  bool omitsNan = call.choice("nan", {"propagate", "omit"}) == 1;
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  std::optional<View> mask = call.optionalArray("mask");

  std::vector<double> checkedFractions() const {
    std::vector<double> fractions;
    if (list && !list->resident) {
      requireDType(*list, DType::Float64);
      fractions.assign(list->as<double>(), list->as<double>() + list->shape.length());
    } else {
      fractions.push_back(readNumber(one, "q"));
    }
    for (const double fraction : fractions) {
      if (fraction >= 0 && fraction <= 1) continue;
      fail(ErrorCode::OutOfRange, "q must be from 0 to 1, but got ", numberText(fraction));
    }
    return fractions;
  }

  Shape resultShape(size_t segments, size_t quantiles) const {
    Shape shape;
    if (offsets) shape.append(segments);
    for (size_t axis = 0; axis + 1 < x.shape.rank(); ++axis) shape.append(x.shape[axis]);
    if (list) shape.append(checkedFilledK(static_cast<double>(quantiles), segments));
    return shape;
  }

  void run() const {
    SegmentedInput input(x, offsets, mask);
    const std::vector<double> fractions = checkedFractions();
    const View values =
        call.make(out, DType::Float64, resultShape(input.count(), fractions.size()));
    if (values.empty()) return;
    Quantiles wanted{{}, nullptr, fractions.size(), method, omitsNan, values.as<double>()};
    if (fractions.size() <= Quantiles::kMostHeld) {
      std::ranges::copy(fractions, wanted.held);
    } else {
      wanted.many = static_cast<const double*>(
          call.snapshot(fractions.data(), fractions.size() * sizeof(double)));
    }
    input.place(call);
    backend::Tuning* const gpu =
        call.resident() ? call.device()->device->driver().tuning() : nullptr;
    call.plan([input, wanted, values, gpu](Pipeline& pipeline) {
      const Validity validity = input.validity(pipeline);
      findQuantiles(pipeline, input, wanted, validity.valid, gpu);
      input.padResults(pipeline, values, validity);
    });
  }
};

const Export kQuantile = exported<QuantileCall, Nulls::Handled, Copies::All>("quantile");

}  // namespace

}  // namespace hipsort::binding
