#include "binding/ops/validity.h"

#include "binding/arguments.h"

namespace hipsort::binding {
namespace {

StridedBits asMaskOfRows(const uint32_t* flat, const Rows& rows) {
  return {.from = flat,
          .rows = rows.count,
          .width = rows.width,
          .rowStride = rows.stride,
          .rowsStartWords = true};
}

struct ValidityCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");

  void run() const {
    const Rows rows = rowsOf(x);
    const View mask = call.make(out, DType::Uint32, x.shape.withWidth(maskWords(rows.width)));
    if (mask.empty()) return;
    call.plan([x = x, rows, mask](Pipeline& pipeline) {
      pipeline.run(MakeMask{asMaskOfRows(pipeline.validityOf(x).valid, rows),
                            {mask.as<uint32_t>(), mask.shape.length()}});
    });
  }
};

const Export kValidity = exported<ValidityCall, Nulls::Handled>("validity");

}  // namespace

Validity bothOf(Pipeline& pipeline, Validity a, Validity b, size_t length) {
  const auto both = [&](const uint32_t* one, const uint32_t* other) {
    if (one == nullptr || other == nullptr || one == other) return one != nullptr ? one : other;
    return pipeline.makeMask(StridedBits{.from = one, .width = length}, maskWords(length), other);
  };
  const uint32_t* present = both(a.present, b.present);
  return {a.hasNulls() || b.hasNulls() ? both(a.valid, b.valid) : present, present};
}

Validity maskedValidity(Pipeline& pipeline, const View& x, Mask mask) {
  const Validity own = pipeline.validityOf(x);
  if (mask.words == nullptr || x.empty()) return own;
  const StridedBits rows{.from = mask.words,
                         .rows = x.shape.rows(),
                         .width = x.shape.width(),
                         .rowStride = mask.stride * kMaskBits};
  const size_t length = x.shape.length();
  const bool isFlat = rows.rows == 1 || rows.rowStride == rows.width;
  return bothOf(pipeline, own, {isFlat ? mask.words : pipeline.makeMask(rows, maskWords(length))},
                length);
}

const uint32_t* maskOfRows(Pipeline& pipeline, const uint32_t* flat, const Rows& rows) {
  const size_t words = maskWords(rows.width);
  if (flat == nullptr || rows.count == 1 || rows.stride == words * kMaskBits) return flat;
  return pipeline.makeMask(asMaskOfRows(flat, rows), rows.count * words);
}

IndexedMask indexed(Pipeline& pipeline, const uint32_t* mask, size_t length) {
  if (mask == nullptr) return {};
  checkedCount("the number of elements", static_cast<double>(length), kMaxWidth,
               "the most with a mask, nulls or padding; work on slices");
  const size_t words = maskWords(length);
  auto* setBefore = pipeline.temporaryOf<uint32_t>(words + 1);
  NonZero op{mask, words, SIZE_MAX, reinterpret_cast<int32_t*>(setBefore + words), nullptr};
  op.setBefore = setBefore;
  pipeline.run(op);
  return {mask, setBefore};
}

Validity gathered(Pipeline& pipeline, Validity validity, GatheredBits gather) {
  return validity.map([&](const uint32_t* mask) {
    gather.from = mask;
    return pipeline.makeMask(gather, maskWords(gather.length));
  });
}

Validity repeated(Pipeline& pipeline, Validity validity, size_t count, size_t times) {
  if (times == 1) return validity;
  return validity.map([&](const uint32_t* mask) {
    const StridedBits bits{
        .from = mask, .rows = count, .width = times, .rowStride = 1, .columnStride = 0};
    return pipeline.makeMask(bits, maskWords(count * times));
  });
}

Validity validityOfRows(Pipeline& pipeline, const View& x, Validity validity) {
  if (validity.present == nullptr || x.shape.rank() < 2) return {};
  const AnyBitOfRow any{indexed(pipeline, validity.present, x.shape.length()), x.shape.rows(),
                        x.shape.width()};
  return Validity::ofPadding(pipeline.makeMask(any, maskWords(any.rows)));
}

}  // namespace hipsort::binding
