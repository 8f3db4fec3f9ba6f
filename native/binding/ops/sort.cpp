#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

struct ArgSortCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  Axis axis{call, x};

  void run() {
    const View keys = axis.moved(x);
    const SegmentedInput input(keys, offsets);
    auto* indices = axis.make(out, DType::Int32, keys.shape).as<int32_t>();
    if (x.empty()) return;
    call.run(offsets ? Work(RaggedSort{.input = input.segments(call),
                                       .order = order,
                                       .zeros = Zeros::Equal,
                                       .indices = indices})
                     : Work(ArgSort{rowsOf(keys), order, indices}));
    axis.finish();
  }
};

struct SortCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out", "x");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  Axis axis{call, x};

  void run() {
    const View keys = axis.moved(x);
    const SegmentedInput input(keys, offsets);
    void* values = axis.make(out, x.dtype, keys.shape, &x).data;
    if (x.empty()) return;
    call.run(offsets ? Work(RaggedSort{.input = input.segments(call),
                                       .order = order,
                                       .zeros = Zeros::Signed,
                                       .keys = values})
                     : Work(Sort{rowsOf(keys), order, values}));
    axis.finish();
  }
};

struct SortPairsCall {
  Arguments& call;
  View keys = call.first("keys");
  View values = call.array("values", "valueDtype");
  Output outKeys = call.output("out.keys", "keys");
  Output outValues = call.output("out.values", "values");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  Axis axis{call, keys};

  void run() {
    const View payload = axis.moved(shapedLike(values, keys));
    const View moved = axis.moved(keys);
    const size_t bytes = bytesOf(payload.dtype);
    const SegmentedInput input(moved, offsets);
    void* sortedKeys = axis.make(outKeys, keys.dtype, moved.shape).data;
    void* sortedPayload = axis.make(outValues, payload.dtype, moved.shape).data;
    if (keys.empty()) return;
    if (offsets) {
      call.run(RaggedSort{.input = input.segments(call),
                          .order = order,
                          .zeros = Zeros::Equal,
                          .keys = sortedKeys,
                          .sortedPayload = sortedPayload,
                          .payload = payload.data,
                          .payloadBytes = bytes});
    } else {
      call.run(SortPairs{rowsOf(moved), order, payload.data, bytes, sortedKeys, sortedPayload});
    }
    axis.finish();
  }
};

const Export kArgSort = exported<ArgSortCall>("argsort");
const Export kSort = exported<SortCall>("sort");
const Export kSortPairs = exported<SortPairsCall>("sortPairs");

}  // namespace

}  // namespace hipsort::binding
