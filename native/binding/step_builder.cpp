#include "binding/step_builder.h"

#include <algorithm>

#include "common/error.h"

namespace hipsort::binding {
namespace {

// Reading an input takes a kernel for each of its validity ranges, so more than this are merged.
constexpr size_t kMostRanges = 8;

// Swaps the last two axes of masks of [batches, rows, columns].
Validity transposed(Pipeline& pipeline, Validity validity, size_t length, size_t rows,
                    size_t columns) {
  if (rows <= 1 || columns <= 1) return validity;
  return validity.map([&](const uint32_t* mask) {
    const StridedBits bits{.from = mask,
                           .rows = length / rows,
                           .width = rows,
                           .rowStride = 1,
                           .columnStride = columns,
                           .rowsPerBatch = columns};
    return pipeline.makeMask(bits, maskWords(length));
  });
}

}  // namespace

View viewOf(const Array& array, std::string_view name) {
  View view{name, array.span().data(), array.dtype, array.shape, true};
  view.origin = {array.allocation.get(), array.offset, bytesOf(array.dtype)};
  return view;
}

Span spanOf(const View& view) {
  const Origin& origin = view.origin;
  return {origin.allocation, origin.offset, view.shape.length() * origin.elementBytes};
}

Allocation* StepBuilder::acquire(size_t bytes) {
  return held_.emplace_back(device_.memory().acquire(bytes, &stream_)).get();
}

void* StepBuilder::temporary(size_t bytes) {
  Allocation* allocation = acquire(bytes);
  step.access.writes.push_back({allocation, 0, 0});
  return allocation->data;
}

void StepBuilder::add(backend::Task task) {
  if (!step.task.enqueue) {
    step.task = std::move(task);
    return;
  }
  step.task.scratchBytes = std::max(step.task.scratchBytes, task.scratchBytes);
  laterTasks_.push_back(std::move(task));
}

Step StepBuilder::finish() {
  // A list, since a call may have more tasks than the stack could hold if they were nested.
  if (!laterTasks_.empty()) {
    step.task.enqueue = [first = std::move(step.task.enqueue), later = std::move(laterTasks_)](
                            backend::Queue& queue, std::byte* scratch) {
      first(queue, scratch);
      for (const backend::Task& task : later) task.enqueue(queue, scratch);
    };
  }
  if (!step.task.enqueue) step.task.enqueue = [](backend::Queue&, std::byte*) {};
  return std::move(step);
}

void StepBuilder::queue(const std::shared_ptr<Stream>& stream) {
  for (const Change& merge : merges_) {
    const auto overwrites = [&](const Span& write) {
      return write.allocation == merge.span.allocation;
    };
    if (std::ranges::none_of(step.access.writes, overwrites)) changes_.push_back(merge);
  }
  device_.run(stream, finish());
  for (const Change& change : changes_) change.apply();
}

const ValidityRanges& StepBuilder::rangesOf(const View& view) const {
  static const ValidityRanges kNone;
  if (view.origin.allocation == nullptr) return kNone;
  return lookup_ ? lookup_(view) : view.origin.allocation->validity;
}

const uint32_t* StepBuilder::wordsOf(const Bitmap& bitmap) {
  step.access.reads.push_back({held_.emplace_back(bitmap.allocation).get(), 0, 0});
  return reinterpret_cast<const uint32_t*>(bitmap.allocation->data);
}

// A bitmap is used in place if it covers the view from the start of a word. Otherwise its ranges
// are joined in a new one.
const uint32_t* StepBuilder::load(const View& input, Bitmap StoredValidity::* which) {
  const Span span = spanOf(input);
  const size_t length = input.shape.length();
  const size_t elementBytes = input.origin.elementBytes;
  const uint32_t* whole = nullptr;
  uint32_t* joined = nullptr;
  const auto addRange = [&](size_t begin, size_t end, const StoredValidity& stored) {
    const Bitmap& bitmap = stored.*which;
    if (!bitmap.allocation) return;
    const size_t first = (begin - span.offset) / elementBytes;
    const StridedBits bits{.from = wordsOf(bitmap),
                           .first = bitmap.firstBit + (begin - stored.origin) / elementBytes,
                           .width = (end - begin) / elementBytes,
                           .skipped = first % kMaskBits,
                           .setsOthers = true};
    const size_t words = maskWords(bits.skipped + bits.width);
    if (bits.width == length) {
      // An output that shared a graph's bitmap would change at its next launch.
      const bool inPlace = bits.first % kMaskBits == 0 && (!stored.ownedByGraph || lookup_);
      whole = inPlace ? bits.from + bits.first / kMaskBits : makeMask(bits, words);
      return;
    }
    if (joined == nullptr) {
      whole = joined = temporaryOf<uint32_t>(maskWords(length));
      run(MakeMask{StridedBits{.from = nullptr, .width = length}, {joined, maskWords(length)}});
    }
    run(MakeMask{bits, {joined + first / kMaskBits, words, joined + first / kMaskBits}});
  };
  rangesOf(input).forEach(span.offset, span.end(), addRange);
  return whole;
}

Validity StepBuilder::validityOf(const View& input) {
  const Span span = spanOf(input);
  const MayHold held = mayHold(rangesOf(input), span.offset, span.end());
  if (!held.any()) return {};
  const uint32_t* present = load(input, &StoredValidity::present);
  const Validity validity{held.nulls ? load(input, &StoredValidity::valid) : present, present};
  size_t ranges = 0;
  rangesOf(input).forEach(span.offset, span.end(), [&](auto&&...) { ++ranges; });
  if (ranges > kMostRanges) merges_.push_back(changeOf(input, validity));
  return transposed(*this, validity, input.shape.length(), input.origin.rows, input.origin.columns);
}

Bitmap StepBuilder::store(const uint32_t* mask, size_t length) {
  if (mask == nullptr) return {};
  for (const std::shared_ptr<Allocation>& allocation : held_) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(mask) - reinterpret_cast<uintptr_t>(allocation->data);
    if (offset < allocation->bytes) return {allocation, 8 * offset};
  }
  // The mask is the caller's array, which may change later, so it is copied.
  return store(makeMask(StridedBits{.from = mask, .width = length}, maskWords(length)), length);
}

StepBuilder::Change StepBuilder::changeOf(const View& view, Validity validity) {
  const size_t length = view.shape.length();
  const Bitmap present = store(validity.present, length);
  const Bitmap valid = validity.hasNulls() ? store(validity.valid, length) : present;
  return {spanOf(view), {valid, present, view.origin.offset}};
}

void StepBuilder::setValidity(const View& output, Validity validity) {
  if (validity.valid == nullptr || output.empty()) return;
  const Origin& origin = output.origin;
  changes_.push_back(changeOf(
      output, transposed(*this, validity, output.shape.length(), origin.columns, origin.rows)));
}

void StepBuilder::setPadding(const View& output, const uint32_t* present, size_t firstBit) {
  Bitmap bitmap = store(present, firstBit + output.shape.length());
  bitmap.firstBit += firstBit;
  changes_.push_back(
      {spanOf(output),
       {.valid = bitmap, .present = bitmap, .origin = output.origin.offset, .endsAtCount = true}});
}

void StepBuilder::refuseNulls(const View& input, bool andPadding) {
  const Span span = spanOf(input);
  const MayHold held = mayHold(rangesOf(input), span.offset, span.end());
  if (held.nulls) {
    fail(ErrorCode::InvalidArgValue, input.name,
         " may hold nulls, which this call can't skip; download() it, fill or drop those that "
         "validity() shows, and upload() it again");
  }
  if (held.padding && andPadding) {
    fail(ErrorCode::InvalidArgValue, input.name,
         " may hold padding, which this call can't skip; await fit() on the result of nonzero, "
         "unique or groupBy that it comes from");
  }
}

}  // namespace hipsort::binding
