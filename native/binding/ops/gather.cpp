// gather and take.
#include <algorithm>
#include <span>

#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failIndex(int32_t index, uint32_t /*kind*/, size_t width) {
  fail(ErrorCode::OutOfRange, "gather's indices must be from -1 to ",
       static_cast<int64_t>(width) - 1, ", but one was ", index);
}

[[noreturn]] void failRow(int32_t index, uint32_t /*kind*/, size_t rows) {
  fail(ErrorCode::OutOfRange, "take's rows must be from -1 to ", static_cast<int64_t>(rows) - 1,
       ", but one was ", index);
}

// Checked before the work, so that a bad one leaves the output as it was. A new typed array needs
// no such care, since it is dropped if the work fails.
void checkHostIndices(const Arguments& call, Output out, const View& values, const View& view,
                      ErrorMessage message) {
  if (view.resident || (!call.resident() && !call.isGiven(out) && !values.empty())) return;
  const std::span indices(view.as<int32_t>(), view.shape.length());
  const auto most = static_cast<uint32_t>(message.limit);
  const auto isBad = [most](int32_t index) { return static_cast<uint32_t>(index) + 1 > most; };
  if (std::ranges::count_if(indices, isBad) == 0) return;  // Unlike a search, this is vectorised.
  const auto bad = std::ranges::find_if(indices, isBad);
  if (bad != indices.end()) message.throwIfSet(errorWordOf(*bad));
}

// Runs a Gather or a Take, whose result is valid where both the index and its element are.
template <class Op>
void planLookup(Call& call, const Op& op, const View& x, const View& indices, const View& values,
                const GatheredBits& bits) {
  call.plan([=](Pipeline& pipeline) {
    const Validity ofIndices = pipeline.validityOf(indices);
    Op own = op;
    own.validIndices = ofIndices.valid;
    pipeline.run(own);
    GatheredBits ownBits = bits;
    ownBits.validIndices = ofIndices.valid;
    const Validity ofElements = gathered(pipeline, pipeline.validityOf(x), ownBits);
    pipeline.setValidity(
        values, bothOf(pipeline, ofElements,
                       repeated(pipeline, ofIndices, indices.shape.length(), bits.bitsPerIndex),
                       bits.length));
  });
}

struct GatherCall {
  Arguments& call;
  View x = call.first("x");
  View given = call.indices("indices");
  Output out = call.output("out", "x");
  Axis axis{call, x};

  // The indices with their axis in its place. A typed array gets its shape from x.
  View shapedIndices(const View& rows) const {
    if (axis.isLast()) return rowByRowWith(given, x);
    if (!given.resident) return reshaped(given, axis.placed(rowByRowWith(given, rows).shape));
    const size_t count = given.shape.rank() == x.shape.rank() ? axis.moved(given.shape).width() : 1;
    requireShape(given, axis.placed(rows.shape.withWidth(count)), "to match x on its other axes");
    return given;
  }

  void run() {
    const View rows = axis.moved(x);
    const Rows input = rowsOf(rows);
    const View shaped = shapedIndices(rows);
    const View values = axis.make(out, x.dtype, axis.moved(shaped.shape));
    const ErrorMessage message{failIndex, input.width};
    checkHostIndices(call, out, values, shaped, message);
    if (values.empty()) return;
    const View indices = axis.moved(shaped);
    const size_t length = values.shape.length();
    const Gather op{input, call.addressOf<int32_t>(indices), length / input.count, values.data,
                    call.errorWord(message)};
    planLookup(call, op, rows, indices, values,
               {nullptr, input.width, op.indices, op.indicesPerRow, length});
    axis.finish();
  }
};

struct TakeCall {
  Arguments& call;
  View x = call.first("x");
  View rows = call.indices("rows");
  Output out = call.output("out", "x");

  Shape resultShape() const {
    Shape shape = rows.shape;
    auto product = static_cast<double>(std::max<size_t>(shape.length(), 1));
    for (size_t axis = 1; axis < x.shape.rank(); ++axis) {
      product *= static_cast<double>(std::max<size_t>(x.shape[axis], 1));
      if (shape.rank() == Shape::kMaxRank || product > static_cast<double>(Shape::kMaxLength)) {
        fail(ErrorCode::OutOfRange, "x of shape ", x.shape, " and rows of shape ", rows.shape,
             " would give more than ", Shape::kMaxRank, " axes or ", Shape::kMaxLength,
             " elements");
      }
      shape.append(x.shape[axis]);
    }
    return shape;
  }

  void run() const {
    if (x.shape.rank() == 0) rowsOf(x);  // It refuses that.
    const size_t height = checkedCount("the first axis of x", static_cast<double>(x.shape[0]),
                                       kMaxWidth, "the most that an index reaches");
    const View values = call.make(out, x.dtype, resultShape());
    const ErrorMessage message{failRow, height};
    checkHostIndices(call, out, values, rows, message);
    if (values.empty()) return;
    const size_t count = rows.shape.length();
    const int32_t* indices = call.addressOf<int32_t>(rows);
    ErrorWord* error = call.errorWord(message);
    const size_t length = values.shape.length();
    const GatheredBits bits{nullptr, height, indices, count, length, length / count};
    if (length == count) {
      const Gather op{{x.data, x.dtype, 1, height, height}, indices, count, values.data, error};
      return planLookup(call, op, x, rows, values, bits);
    }
    const Take op{x.data, height, values.bytes() / count, indices, count, values.data, error};
    planLookup(call, op, x, rows, values, bits);
  }
};

const Export kGather = exported<GatherCall, Nulls::Handled>("gather");
const Export kTake = exported<TakeCall, Nulls::Handled>("take");

}  // namespace

}  // namespace hipsort::binding
