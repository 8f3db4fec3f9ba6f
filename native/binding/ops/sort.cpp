#include "binding/arguments.h"
#include "binding/ops/axis.h"
#include "binding/ops/segments.h"
#include "binding/ops/sorting.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

// Gives the padding of the keys in their new order.
Validity sortKeys(Pipeline& pipeline, const Segments& keys, Order order, Validity validity,
                  IndexedMask valid, int32_t* indices) {
  runArgSort(pipeline, keys, order, valid, indices);
  if (!validity.hasNulls()) return Validity::ofPadding(sortedMask(pipeline, keys, valid));
  return reordered(pipeline, keys, indices, Validity::ofPadding(validity.present));
}

struct ArgSortCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  Axis axis{call, x};

  void run() {
    SegmentedInput input(axis.moved(x), offsets);
    const View indices = axis.make(out, DType::Int32, input.view().shape);
    if (x.empty()) return;
    input.place(call);
    call.plan([input, order = order, indices](Pipeline& pipeline) {
      const Segments& keys = input.segments();
      const Validity validity = input.validity(pipeline);
      const IndexedMask valid = indexed(pipeline, validity.valid, keys.length);
      // The index of a null is an index like any other.
      pipeline.setValidity(indices,
                           sortKeys(pipeline, keys, order, validity, valid, indices.as<int32_t>()));
    });
    axis.finish();
  }
};

// The elements that don't count keep their bits, and nulls come before padding.
void sortValues(Pipeline& pipeline, const SegmentedInput& input, Order order, const View& values) {
  const Segments& keys = input.segments();
  const Validity validity = input.validity(pipeline);
  if (validity.valid == nullptr) return runSort(pipeline, keys, order, nullptr, values.data);
  const IndexedMask valid = indexed(pipeline, validity.valid, keys.length);
  void* sorted = values.data == keys.data ? pipeline.temporary(values.bytes()) : values.data;
  runSort(pipeline, keys, order, valid.words, sorted);
  pipeline.run(RestoreMasked{keys, valid, sorted});
  if (sorted != values.data) pipeline.run(copyInto(values, sorted));
  pipeline.setValidity(values, validity.map([&](const uint32_t* mask) {
    return sortedMask(pipeline, keys,
                      mask == valid.words ? valid : indexed(pipeline, mask, keys.length));
  }));
}

struct SortCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out", "x");
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  Axis axis{call, x};

  void run() {
    SegmentedInput input(axis.moved(x), offsets);
    const View values = axis.make(out, x.dtype, input.view().shape, &x);
    if (x.empty()) return;
    input.place(call);
    call.plan([input, order = order, values](Pipeline& pipeline) {
      sortValues(pipeline, input, order, values);
    });
    axis.finish();
  }
};

struct PairSort {
  SegmentedInput input;
  View payload;
  Order order;
  View sortedKeys;
  View sortedPayload;

  void operator()(Pipeline& pipeline) const {
    const Segments& keys = input.segments();
    const Validity ofKeys = input.validity(pipeline);
    const Validity ofPayload = pipeline.validityOf(payload);
    if (ofKeys.valid == nullptr && ofPayload.valid == nullptr) return pipeline.run(plainSort());
    auto* indices = pipeline.temporaryOf<int32_t>(keys.length);
    const IndexedMask valid = indexed(pipeline, ofKeys.valid, keys.length);
    const Validity padding = sortKeys(pipeline, keys, order, ofKeys, valid, indices);
    reorder(pipeline, keys, indices, input.view(), sortedKeys.data);
    reorder(pipeline, keys, indices, payload, sortedPayload.data);
    pipeline.setValidity(
        sortedKeys,
        ofKeys.hasNulls() ? Validity{sortedMask(pipeline, keys, valid), padding.present} : padding);
    pipeline.setValidity(
        sortedPayload,
        bothOf(pipeline, reordered(pipeline, keys, indices, ofPayload), padding, keys.length));
  }

  Work plainSort() const {
    const size_t bytes = bytesOf(payload.dtype);
    if (input.segments().offsets == nullptr) {
      return SortPairs{rowsOf(input.view()), order, payload.data, bytes, sortedKeys.data,
                       sortedPayload.data};
    }
    return RaggedSort{.input = input.segments(),
                      .order = order,
                      .zeros = Zeros::Equal,
                      .keys = sortedKeys.data,
                      .sortedPayload = sortedPayload.data,
                      .payload = payload.data,
                      .payloadBytes = bytes};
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
    PairSort sort{{axis.moved(keys), offsets},
                  payload,
                  order,
                  axis.make(outKeys, keys.dtype, payload.shape),
                  axis.make(outValues, payload.dtype, payload.shape)};
    if (keys.empty()) return;
    sort.input.place(call);
    call.plan(sort);
    axis.finish();
  }
};

const Export kArgSort = exported<ArgSortCall, Nulls::Handled, Copies::All>("argsort");
const Export kSort = exported<SortCall, Nulls::Handled, Copies::All>("sort");
const Export kSortPairs = exported<SortPairsCall, Nulls::Handled, Copies::All>("sortPairs");

}  // namespace

}  // namespace hipsort::binding
