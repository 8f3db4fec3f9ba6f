#include "binding/recording.h"

#include <algorithm>
#include <map>
#include <span>

namespace hipsort::binding {
namespace {

// Few are cached, since each plan holds its own temporary memory.
constexpr size_t kMostPlans = 4;

MayHold mayHoldNow(const View& view) {
  const Span span = spanOf(view);
  return mayHold(span.allocation->validity, span.offset, span.end());
}

}  // namespace

ErrorSlot Recording::addErrorWord(ErrorMessage message, const Stream& stream) {
  return errorPages_.add(message, device_, stream);
}

void Recording::add(RecordedCall call) {
  for (const auto* spans : {&call.step.access.reads, &call.step.access.writes}) {
    for (const Span& span : *spans) owned_.insert(span.allocation->shared_from_this());
  }
  calls_.push_back(std::move(call));
}

// Adds as inputs of the plan the parts of a view that no earlier call has read or written.
void Recording::addInputs(Plan& plan, const View& view, ValidityRanges& known,
                          const Stream& stream) const {
  const Span span = spanOf(view);
  const size_t firstNew = plan.inputs.size();
  size_t next = span.offset;
  const auto addUpTo = [&](size_t end) {
    if (next == end) return;
    View part{{}, nullptr, view.dtype, Shape((end - next) / view.origin.elementBytes), true};
    part.origin = {span.allocation, next, view.origin.elementBytes};
    const auto newBitmap = [&] {
      return Bitmap{
          device_.memory().acquire(maskWords(part.shape.length()) * sizeof(uint32_t), &stream)};
    };
    const MayHold held = mayHoldNow(part);
    const Bitmap present = held.padding ? newBitmap() : Bitmap{};
    plan.inputs.push_back({part, {held.nulls ? newBitmap() : present, present, next}});
  };
  known.forEach(span.offset, span.end(), [&](size_t begin, size_t end, const StoredValidity&) {
    addUpTo(begin);
    next = end;
  });
  addUpTo(span.end());
  for (const Input& input : std::span(plan.inputs).subspan(firstNew)) {
    known.assign(input.validity.origin, spanOf(input.view).end(), input.validity);
  }
}

void Recording::build(Plan& plan, const Stream& stream) const {
  std::map<Allocation*, ValidityRanges> known;  // After the calls so far.
  const auto lookup = [&](const View& view) -> const ValidityRanges& {
    ValidityRanges& ranges = known[view.origin.allocation];
    addInputs(plan, view, ranges, stream);
    return ranges;
  };
  for (const RecordedCall& call : calls_) {
    StepBuilder builder(device_, stream, {call.algorithm, true}, lookup);
    builder.step = call.step;
    for (const auto& part : call.parts) part(builder);
    for (const Span& span : call.step.access.writes) {
      known[span.allocation].assign(span.offset, span.end(), {});
    }
    for (auto [span, validity] : builder.changes()) {
      validity.ownedByGraph = true;
      known[span.allocation].assign(span.offset, span.end(), validity);
    }
    plan.graph.add(builder.finish());
  }
  plan.graph.finish(stream);
  for (auto& [allocation, ranges] : known) {
    for (const auto& [begin, range] : ranges) {
      if (range.value.ownedByGraph)
        plan.outputs.push_back({{allocation, begin, range.end - begin}, range.value});
    }
  }
}

Recording::Plan& Recording::planFor(const Stream& stream) {
  const auto found = std::ranges::find_if(plans_, [](const Plan& plan) {
    return std::ranges::all_of(plan.inputs, [](const Input& input) {
      return mayHoldNow(input.view) == input.validity.mayHold();
    });
  });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }
  std::list<Plan> fresh;  // It is kept only if nothing is refused.
  build(fresh.emplace_back(device_, errorPages_), stream);
  plans_.splice(plans_.begin(), fresh);
  if (plans_.size() > kMostPlans) plans_.pop_back();
  return plans_.front();
}

// A graph's addresses are fixed, so it reads copies of its inputs' bitmaps.
void Recording::copyInputs(const Plan& plan, const std::shared_ptr<Stream>& stream) const {
  StepBuilder builder(device_, *stream, {});
  std::vector<MakeMask> copies;
  for (const auto& [view, own] : plan.inputs) {
    if (!own.mayHold().any()) continue;
    const auto copy = [&, length = view.shape.length()](const uint32_t* from, const Bitmap& to) {
      builder.step.access.writes.push_back({to.allocation.get(), 0, 0});
      copies.push_back({StridedBits{.from = from, .width = length},
                        {reinterpret_cast<uint32_t*>(to.allocation->data), maskWords(length)}});
    };
    const Validity now = builder.validityOf(view);
    if (now.present != nullptr) copy(now.present, own.present);
    if (now.hasNulls()) copy(now.valid, own.valid);
  }
  // The copies run after all reads, since an input may share the plan's bitmaps from the last
  // launch.
  for (const MakeMask& copy : copies) builder.run(copy);
  if (!builder.isEmpty()) builder.queue(stream);
}

void Recording::launch(const std::shared_ptr<Stream>& stream) {
  Plan& plan = planFor(*stream);
  copyInputs(plan, stream);
  plan.graph.launch(stream);
  for (const StepBuilder::Change& output : plan.outputs) output.apply();
}

}  // namespace hipsort::binding
