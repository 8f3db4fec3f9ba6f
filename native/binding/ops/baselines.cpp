#include "binding/arguments.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

struct ReadOnceCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");

  void run() const {
    const Rows input = rowsOf(x);
    const View sink = call.make(out, DType::Uint32, Shape(1));
    if (!x.empty()) call.run(ReadOnce{input, sink.as<uint32_t>()});
  }
};

struct VendorSortCall {
  Arguments& call;
  View keys = call.first("keys");
  View values = call.array("values");
  Output outKeys = call.output("out.keys", "keys");
  Output outValues = call.output("out.values");
  size_t which = call.choice("call", {"radix", "segmentedRadix", "segmentedMerge"});
  double keyBits = call.number("keyBits");
  std::optional<View> offsets = call.optionalArray("offsets");

  void run() const {
    const Rows input = rowsOf(keys);
    checkedCount("the number of keys", static_cast<double>(keys.shape.length()), kMaxWidth,
                 "the vendor's limit");
    const size_t bits = checkedCount("keyBits", keyBits, 8 * bytesOf(keys.dtype), "the key's size");
    if (offsets) {
      // The vendor trusts them.
      if (offsets->resident) fail(ErrorCode::InvalidArgType, "offsets must be a typed array");
      longestSegment(*offsets, keys.shape.length());
    }
    requireDType(values, DType::Int32);
    requireShape(values, keys.shape, "to match the keys");
    const View sortedKeys = call.make(outKeys, keys.dtype, keys.shape);
    const View sortedValues = call.make(outValues, DType::Int32, keys.shape);
    if (keys.empty()) return;
    call.run(VendorSort{static_cast<VendorSort::Call>(which), input, static_cast<int>(bits),
                        values.as<int32_t>(), sortedKeys.data, sortedValues.as<int32_t>(),
                        offsets ? call.addressOf<int32_t>(*offsets) : nullptr,
                        offsets ? offsets->shape.length() - 1 : input.count});
  }
};

const Export kReadOnce = exported<ReadOnceCall, Nulls::Handled>("readOnce");
const Export kVendorSort = exported<VendorSortCall>("vendorSort");

}  // namespace

}  // namespace hipsort::binding
