#include "binding/ops/segments.h"

#include <algorithm>
#include <span>

#include "binding/ops/masks.h"
#include "binding/ops/validity.h"
#include "common/error.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failOffset(int32_t offset, uint32_t /*kind*/, size_t length) {
  fail(ErrorCode::OutOfRange, "offsets must ascend from 0 to at most ", length, ", but one was ",
       offset);
}

[[noreturn]] void failOverflow(int32_t /*value*/, uint32_t /*kind*/, size_t dtype) {
  fail(ErrorCode::OutOfRange, "a sum does not fit ", infoOf(static_cast<DType>(dtype)).name,
       "; cast() the elements to float64 for a rounded one");
}

}  // namespace

ErrorWord* overflowWord(CallSite& site, const View& x) {
  if (x.dtype != DType::Int64 && x.dtype != DType::Uint64) return nullptr;
  return site.errorWord({failOverflow, static_cast<size_t>(x.dtype)});
}

size_t longestSegment(const View& view, size_t length) {
  requireDType(view, DType::Int32);
  requireFlat(view, "(n + 1 positions for n segments)");
  if (rowsOf(view).width == 0) {
    fail(ErrorCode::InvalidArgValue,
         "offsets is empty, but needs n + 1 positions for n segments, such as [0] for none");
  }
  if (view.resident) return length;
  const std::span offsets(view.as<int32_t>(), view.shape.length());
  // Unlike the search below, this is vectorised. Whatever is negative becomes too large.
  uint32_t longest = 0;
  auto greatest = static_cast<uint32_t>(offsets[0]);
  for (size_t i = 1; i < offsets.size(); ++i) {
    const auto offset = static_cast<uint32_t>(offsets[i]);
    longest = std::max(longest, offset - static_cast<uint32_t>(offsets[i - 1]));
    greatest = std::max(greatest, offset);
  }
  if (std::max(longest, greatest) <= length) return longest;
  int64_t previous = std::max(offsets[0], 0);
  for (size_t i = 0; i < offsets.size(); ++i) {
    const int64_t offset = offsets[i];
    if (offset < previous || offset > static_cast<int64_t>(length)) {
      fail(ErrorCode::OutOfRange, "offsets must ascend from 0 to at most ", length,
           ", but offsets[", i, "] is ", offset,
           i > 0 && offset < previous ? concat(", after ", previous) : "");
    }
    previous = offset;
  }
  return length;  // Another thread has changed them, and the backend checks them again.
}

Segments segmentsOf(const View& x) {
  const Rows rows = rowsOf(x);
  return {x.data, x.dtype, x.shape.length(), rows.count, rows.width, nullptr, nullptr};
}

SegmentedInput::SegmentedInput(const View& x, const std::optional<View>& offsets,
                               const std::optional<View>& mask)
    : x_(x),
      givenOffsets_(offsets ? &*offsets : nullptr),
      givenMask_(mask ? &*mask : nullptr),
      segments_(segmentsOf(x)) {
  if (offsets) {
    requireFlat(x, "to be cut at offsets");
    segments_.longest = longestSegment(*offsets, segments_.length);
    segments_.count = offsets->shape.length() - 1;
    offsetsOrigin_ = offsets->origin;
  }
  if (mask) mask_.stride = maskStride(*mask, rowsOf(x));
}

void SegmentedInput::place(CallSite& site) {
  if (givenMask_ != nullptr) mask_.words = site.addressOf<uint32_t>(*givenMask_);
  if (givenOffsets_ == nullptr) return;
  segments_.offsets = site.addressOf<int32_t>(*givenOffsets_);
  segments_.error = site.errorWord({failOffset, segments_.length});
}

View SegmentedInput::offsetsFrom(size_t first) const {
  View view{"offsets", nullptr, DType::Int32, Shape(count() + 1 - first)};
  view.origin = offsetsOrigin_;
  view.origin.offset += first * view.origin.elementBytes;
  return view;
}

Validity SegmentedInput::validity(Pipeline& pipeline) const {
  if (offsetsOrigin_.allocation != nullptr) pipeline.refuseNulls(offsetsFrom(0), false);
  return maskedValidity(pipeline, x_, mask_);
}

void SegmentedInput::padResults(Pipeline& pipeline, const View& results, Validity validity) const {
  // A segment is padding if its end is.
  const Validity ofSegments = segments_.offsets != nullptr ? pipeline.validityOf(offsetsFrom(1))
                                                           : validityOfRows(pipeline, x_, validity);
  if (ofSegments.valid == nullptr) return;
  pipeline.setValidity(results,
                       repeated(pipeline, ofSegments, count(), results.shape.length() / count()));
}

}  // namespace hipsort::binding
