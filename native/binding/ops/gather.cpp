#include <algorithm>
#include <span>

#include "binding/arguments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failIndex(int32_t index, uint32_t /*kind*/, size_t width) {
  fail(ErrorCode::OutOfRange, "gather's indices must be from -1 to ",
       static_cast<int64_t>(width) - 1, ", but one was ", index);
}

// Checked before the work, so that a bad one leaves the output as it was.
void checkIndices(const View& view, size_t width) {
  const std::span indices(view.as<int32_t>(), view.shape.length());
  const auto most = static_cast<uint32_t>(width);
  const auto isBad = [most](int32_t index) { return static_cast<uint32_t>(index) + 1 > most; };
  if (std::ranges::count_if(indices, isBad) == 0) return;  // Unlike a search, this is vectorised.
  const auto bad = std::ranges::find_if(indices, isBad);
  if (bad != indices.end()) failIndex(*bad, 1, width);
}

// A typed array has no shape, so its indices are dealt out evenly to the rows of x.
Shape hostIndicesShape(const Shape& x, size_t length) {
  if (x.rank() < 2) return Shape(length);
  const Shape shape = x.withWidth(x.rows() == 0 ? 0 : length / x.rows());
  if (shape.length() != length) {
    fail(ErrorCode::InvalidArgValue,
         "indices must have the same number of elements for each of the ", x.rows(),
         " rows of x, but has ", length);
  }
  return shape;
}

struct GatherCall {
  Arguments& call;
  View x = call.first("x");
  View indices = call.array("indices");
  Output out = call.output("out", "x");

  void run() {
    if (!call.resident()) indices.shape = hostIndicesShape(x.shape, indices.shape.length());
    const Rows input = rowsOf(x);
    requireDType(indices, DType::Int32, "; convert them, as with Int32Array.from()");
    size_t perRow = indices.shape.length();
    if (x.shape.rank() > 1) {
      perRow = rowsOf(indices).width;
      requireShape(indices, x.shape.withWidth(perRow), "to go row by row with x");
    }
    const View values = call.make(out, x.dtype, indices.shape);
    if (!indices.resident) checkIndices(indices, input.width);
    if (values.empty()) return;
    call.run(Gather{input, indices.as<int32_t>(), perRow, values.data,
                    call.errorWord({failIndex, input.width})});
  }
};

const Export kGather = exported<GatherCall>("gather");

}  // namespace

}  // namespace hipsort::binding
