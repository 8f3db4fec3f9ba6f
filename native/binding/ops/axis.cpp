#include "binding/ops/axis.h"

#include <cmath>

#include "ops/operation.h"

namespace hipsort::binding {

Axis::Axis(Arguments& call, const View& x) : call_(call) {
  const auto rank = static_cast<double>(x.shape.rank());
  const std::optional<double> axis = call.optionalNumber("axis");
  if (axis && (*axis != std::floor(*axis) || *axis < -rank || *axis >= rank)) {
    fail(ErrorCode::OutOfRange, "axis must be an integer from ", -rank, " to ", rank - 1,
         " for shape ", x.shape, ", but got ", numberText(*axis));
  }
  if (rank == 0) return;
  const double given = axis.value_or(-1);
  number_ = static_cast<size_t>(given < 0 ? given + rank : given);
  isLast_ = number_ + 1 == x.shape.rank();
}

Shape Axis::moved(const Shape& shape) const {
  if (isLast_) return shape;
  Shape result;
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis != number_) result.append(shape[axis]);
  }
  result.append(shape[number_]);
  return result;
}

Shape Axis::placed(const Shape& shape) const {
  Shape result;
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    result.append(axis == number_ ? shape.width() : shape[axis < number_ ? axis : axis - 1]);
  }
  return result;
}

size_t Axis::strideIn(const Shape& shape) const {
  size_t stride = 1;
  for (size_t axis = number_ + 1; axis < shape.rank(); ++axis) stride *= shape[axis];
  return stride;
}

// From a view that has the axis in its place, to new memory that has it last.
Transpose Axis::transposeOf(const View& view) const {
  const size_t rows = view.shape[number_];
  const size_t columns = strideIn(view.shape);
  return {view.data,
          call_.temporary(view.bytes()),
          bytesOf(view.dtype),
          view.shape.length() / rows / columns,
          rows,
          columns};
}

View Axis::described(const View& input) const {
  View result = input;
  result.shape = moved(input.shape);
  if (isLast_ || input.empty()) return result;
  result.origin.rows = input.shape[number_];
  result.origin.columns = strideIn(input.shape);
  return result;
}

View Axis::moved(const View& input) {
  View result = described(input);
  if (isLast_ || input.empty()) return result;
  Transpose op = transposeOf(input);
  op.from = call_.addressOf<std::byte>(input);
  call_.run(op);
  result.data = op.to;
  result.resident = call_.resident();
  return result;
}

View Axis::make(Output output, DType dtype, const Shape& shape, const View* inPlace) {
  if (isLast_) return call_.make(output, dtype, shape, inPlace);
  View result = call_.make(output, dtype, placed(shape), inPlace);
  if (!result.empty()) {
    const Transpose there = transposeOf(result);
    outputs_.push_back(
        {there.to, result.data, there.elementBytes, there.batches, there.columns, there.rows});
    result.data = there.to;
    result.origin.rows = there.rows;
    result.origin.columns = there.columns;
  }
  result.shape = shape;
  return result;
}

void Axis::finish() {
  for (const Transpose& op : outputs_) call_.run(op);
}

}  // namespace hipsort::binding
