#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>

#include "binding/arguments.h"
#include "binding/ops/masks.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

// A number as the nearest float64 and what is left over. Rounding keeps the order, so comparing
// these member by member is exact, for bigints and 64-bit integers too.
struct ExactNumber {
  double nearest;
  double remainder;

  auto operator<=>(const ExactNumber&) const = default;
};

template <class Key>
ExactNumber exactNumberOf(Key bits, const NumberFormat<Key>& format) {
  const double nearest = format.toDouble(bits);
  if (format.isFloat()) return {nearest, 0};
  // Modulo 2^64, which the greatest integers round up to.
  const auto magnitude = nearest < 0x1p64 ? static_cast<uint64_t>(std::abs(nearest)) : 0;
  const uint64_t remainder = format.extended(bits) - (nearest < 0 ? -magnitude : magnitude);
  return {nearest, static_cast<double>(static_cast<int64_t>(remainder))};
}

// The least key from `low` to `high` that isn't ruled out, or else `high`. The search looks to both
// sides of `guess` first.
template <class Key, class RuledOut>
Key firstAllowed(Key low, Key high, Key guess, const RuledOut& ruledOut) {
  for (int step = 0; low < high; ++step) {
    const auto middle = step < 2 ? std::clamp<Key>(step == 0 ? guess - 2 : guess + 1, low, high - 1)
                                 : static_cast<Key>(low + (high - low) / 2);
    if (ruledOut(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Finds the range of the input's own dtype that stands in the relation to `value`.
template <class Key>
void setRange(Compare& op, ExactNumber value) {
  const DType dtype = op.input.dtype;
  const auto format = NumberFormat<Key>::of(dtype);
  Relation& relation = op.relation;
  bool fits = true;
  const Converter<uint64_t, Key> convert(
      {nullptr, DType::Float64, 0, dtype, nullptr, false, nullptr});
  const Key converted = convert(std::bit_cast<uint64_t>(value.nearest), fits);
  const auto endOf = [&](bool fromTop) {
    const auto order = KeyOrder<Key>::of(dtype, {.descending = fromTop}, Zeros::Signed);
    const auto keyOf = [&](bool lowest) {
      return order.encode(static_cast<Key>(extremeBits(dtype, lowest)));
    };
    if (fromTop ? relation.greater : relation.less) return order.decode(keyOf(!fromTop));
    return order.decode(
        firstAllowed(keyOf(!fromTop), keyOf(fromTop), order.encode(converted), [&](Key key) {
          const ExactNumber own = exactNumberOf(order.decode(key), format);
          return own == value ? !relation.equal : (own < value) != fromTop;
        }));
  };
  const Key low = endOf(false);
  op.low = low;
  op.high = endOf(true);
  const ExactNumber least = exactNumberOf(low, format);
  if ((least < value && relation.less) || (least == value && relation.equal) ||
      (least > value && relation.greater)) {
    return;
  }
  // No element does. These two are the ends of all that there are, NaNs included.
  op.low = format.isFloat() ? ~uint64_t{0} : extremeBits(dtype, true);
  op.high = format.isFloat() ? KeyOrder<Key>::kMagnitude : extremeBits(dtype, false);
  relation.inverted = !relation.inverted;
}

Relation readRelation(Napi::Value op) {
  static constexpr std::array<Relation, 6> kRelations{{{true, false, false, false},
                                                       {true, true, false, false},
                                                       {false, true, false, false},
                                                       {false, true, false, true},
                                                       {false, true, true, false},
                                                       {false, false, true, false}}};
  if (op.IsUndefined()) failType("op", "a string", op);
  return kRelations.at(readChoice(op, "op", {"<", "<=", "==", "!=", ">=", ">"}));
}

struct CompareCall {
  Arguments& call;
  View x = call.first("x");
  Napi::Value relation = call.value("op");
  // A handle can't be told from a number, so `value` comes in three parameters.
  Napi::Value nearest = call.value("value", "nearest");
  Napi::Value remainder = call.value("value", "remainder");
  std::optional<View> others = call.optionalArray("value", "others");
  Output out = call.output("out");
  std::optional<View> andMask = call.optionalArray("and");
  std::optional<View> orMask = call.optionalArray("or");

  void run() const {
    Compare op{rowsOf(x), Compare::With::Range, readRelation(relation), nullptr};
    if (others) {
      if (others->resident != x.resident) failType("value", "an array where x is", nearest);
      requireDType(*others, x.resident ? x.dtype : carrierOf(x.dtype), "; cast() converts it");
      op.with = Compare::With::Others;
      op.others = shapedLike(*others, x).data;
    } else {
      const ExactNumber value{readNumber(nearest, "value"),
                              readOptional(remainder, "value", readNumber).value_or(0)};
      withUnsigned(bytesOf(x.dtype), [&]<class Key>(Key) { setRange<Key>(op, value); });
    }
    if (andMask && orMask) {
      fail(ErrorCode::InvalidArgValue, "'and' can't be combined with 'or'; give only one of them");
    }
    const std::optional<View>& joined = andMask ? andMask : orMask;
    if (joined) {
      requireMaskWords(*joined);
      if (joined->shape.length() != op.words()) {
        fail(ErrorCode::InvalidArgValue, "the mask '", joined->name, "' must have ",
             op.wordsPerRow(), " words for each of the ", op.input.count, " rows, but has ",
             joined->shape.length());
      }
    }
    const View mask = call.make(out, DType::Uint32, x.shape.withWidth(op.wordsPerRow()),
                                joined ? &*joined : nullptr);
    if (mask.empty()) return;
    op.mask = mask.as<uint32_t>();
    if (joined) op.joined = call.addressOf<uint32_t>(*joined);
    op.joinsByAnd = andMask.has_value();
    call.plan([op, x = x, others = others](Pipeline& pipeline) {
      const Validity validity =
          bothOf(pipeline, {pipeline.validityOf(x).valid},
                 {others ? pipeline.validityOf(*others).valid : nullptr}, x.shape.length());
      Compare own = op;
      own.valid = maskOfRows(pipeline, validity.valid, op.input);
      pipeline.run(own);
    });
  }
};

const Export kCompare = exported<CompareCall, Nulls::Handled>("compare");

}  // namespace

}  // namespace hipsort::binding
