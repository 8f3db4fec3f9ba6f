#include "binding/arguments.h"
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

  void run() const {
    const SegmentedInput input(x, offsets);
    auto* indices = call.make(out, DType::Int32, x.shape).as<int32_t>();
    if (x.empty()) return;
    if (!offsets) return call.run(ArgSort{rowsOf(x), order, indices});
    call.run(RaggedSort{
        .input = input.segments(call), .order = order, .zeros = Zeros::Equal, .indices = indices});
  }
};

struct SortCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out", "x");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");

  void run() const {
    const SegmentedInput input(x, offsets);
    void* values = call.make(out, x.dtype, x.shape, &x).data;
    if (x.empty()) return;
    if (!offsets) return call.run(Sort{rowsOf(x), order, values});
    call.run(RaggedSort{
        .input = input.segments(call), .order = order, .zeros = Zeros::Signed, .keys = values});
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

  void run() const {
    const View payload = shapedLike(values, keys);
    const size_t bytes = bytesOf(payload.dtype);
    const SegmentedInput input(keys, offsets);
    void* sortedKeys = call.make(outKeys, keys.dtype, keys.shape).data;
    void* sortedPayload = call.make(outValues, payload.dtype, keys.shape).data;
    if (keys.empty()) return;
    if (!offsets)
      return call.run(
          SortPairs{rowsOf(keys), order, payload.data, bytes, sortedKeys, sortedPayload});
    call.run(RaggedSort{.input = input.segments(call),
                        .order = order,
                        .zeros = Zeros::Equal,
                        .keys = sortedKeys,
                        .sortedPayload = sortedPayload,
                        .payload = payload.data,
                        .payloadBytes = bytes});
  }
};

const Export kArgSort = exported<ArgSortCall>("argsort");
const Export kSort = exported<SortCall>("sort");
const Export kSortPairs = exported<SortPairsCall>("sortPairs");

}  // namespace

}  // namespace hipsort::binding
