#include "ops/sampling/sampler.h"

#include <cmath>

#include "common/error.h"
#include "ops/sampling/planner.h"
#include "runtime/transfer.h"

namespace hipsort {
namespace {

constexpr size_t kMostSlots = 1 << 20;

size_t checkedSize(std::string_view name, double value, size_t most) {
  if (value != std::floor(value) || value < 1 || value > static_cast<double>(most)) {
    fail(ErrorCode::OutOfRange, name, " must be an integer from 1 to ", most, ", but got ",
         numberText(value));
  }
  return static_cast<size_t>(value);
}

}  // namespace

Sampler::Sampler(Device& device, const std::shared_ptr<Stream>& stream,
                 const SamplerOptions& options)
    : device_(device),
      vocab_(checkedSize("vocab", options.vocab, kMaxWidth)),
      report_(options.report) {
  checkedCount("topLogprobs", report_.topLogprobs, vocab_, "the vocabulary");
  slots_.resize(checkedSize("slots", options.slots, kMostSlots));
  state_ = device.memory().acquire(slots_.size() * sizeof(Request), stream.get());
  device.zero(stream, {state_.get(), 0, slots_.size() * sizeof(Request)});
}

// Queued draws reach these allocations only through the state.
Sampler::~Sampler() {
  for (const Slot& slot : slots_) {
    if (slot.extras) slot.extras->noteWrite(state_->lastWrite);
  }
}

size_t Sampler::checkedSlot(double slot) const {
  return checkedCount("slot", slot, slots_.size() - 1, "the last slot");
}

// Empty without penalties.
std::vector<uint32_t> Sampler::historyOf(const SlotOptions& options) const {
  const Request& request = options.request;
  const bool penalises = request.repetitionPenalty != 1 || request.frequencyPenalty != 0 ||
                         request.presencePenalty != 0;
  std::vector<uint32_t> history(penalises ? vocab_ : 0);
  for (const double given : options.output) {
    const size_t token = checkedCount("a token of output", given, vocab_ - 1, "the last token");
    if (penalises) ++history[token];
  }
  for (const double given : options.prompt) {
    const size_t token = checkedCount("a token of prompt", given, vocab_ - 1, "the last token");
    if (penalises) history[token] |= kInPrompt;
  }
  return history;
}

void Sampler::set(double slot, const SlotOptions& options, const std::shared_ptr<Stream>& stream) {
  const size_t number = checkedSlot(slot);
  const std::vector<Bias> bias = checkedBias(options.bias, vocab_);
  const std::vector<uint32_t> history = historyOf(options);
  const auto biasBytes = std::as_bytes(std::span(bias));
  const auto historyBytes = std::as_bytes(std::span(history));

  Slot made{options.request, nullptr};
  made.request.step += static_cast<uint32_t>(options.output.size());
  if (!bias.empty() || !history.empty()) {
    made.extras = device_.memory().acquire(biasBytes.size() + historyBytes.size(), stream.get());
    const Span biasSpan{made.extras.get(), 0, biasBytes.size()};
    const Span historySpan{made.extras.get(), biasBytes.size(), historyBytes.size()};
    upload(device_, stream, biasSpan, biasBytes.data());
    upload(device_, stream, historySpan, historyBytes.data());
    made.request.biasCount = static_cast<uint32_t>(bias.size());
    made.request.bias = reinterpret_cast<const Bias*>(biasSpan.data());
    if (!history.empty()) made.request.history = reinterpret_cast<uint32_t*>(historySpan.data());
  }
  store(number, std::move(made), stream);
}

void Sampler::release(double slot, const std::shared_ptr<Stream>& stream) {
  store(checkedSlot(slot), {}, stream);
}

void Sampler::store(size_t number, Slot slot, const std::shared_ptr<Stream>& stream) {
  Slot& current = slots_[number];
  // An empty job ties the old and the new extras to the state, which is all that draws wait for.
  Access access{{}, {{state_.get(), 0, 0}}};
  for (const Slot* each : {&current, &slot}) {
    if (each->extras) access.writes.push_back({each->extras.get(), 0, 0});
  }
  if (access.writes.size() > 1) device_.submit(stream, access, [](backend::Queue& /*queue*/) {});
  upload(device_, stream, {state_.get(), number * sizeof(Request), sizeof(Request)},
         reinterpret_cast<const std::byte*>(&slot.request));
  current = std::move(slot);
}

void Sampler::checkSlots(std::span<const int32_t> slots) const {
  std::vector<bool> taken(slots_.size());
  for (const int32_t slot : slots) {
    if (slot == -1) continue;
    if (static_cast<uint32_t>(slot) >= taken.size()) failDraw(slot, kBadSlot, taken.size());
    if (taken[slot]) failDraw(slot, kRepeatedSlot, taken.size());
    taken[slot] = true;
  }
}

void Sampler::describe(DrawCall& draw, const std::optional<View>& slots,
                       std::vector<int32_t>& hostSlots, bool recorded, CallSite& site) const {
  if (draw.width() != vocab_) {
    fail(ErrorCode::InvalidArgValue, "logits have rows of ", draw.width(), ", but vocab is ",
         vocab_, "; give their shape, and for padded rows width: ", vocab_);
  }
  if (slots) {
    requireDType(*slots, DType::Int32);
    requireOneARow(*slots, draw.rows());
    if (!slots->resident)
      hostSlots.assign(slots->as<int32_t>(), slots->as<int32_t>() + draw.rows());
    checkSlots(hostSlots);
  } else if (draw.rows() > slots_.size()) {
    fail(ErrorCode::OutOfRange, "logits have ", draw.rows(), " rows, but the sampler has only ",
         slots_.size(), " slots; map rows to slots with the slots option");
  }
  draw.makeOutputs(report_);

  Sample& operation = draw.operation;
  operation.requests.table = reinterpret_cast<Request*>(state_->data);
  operation.requests.advance = true;
  SamplingPlanner planner(draw.width());
  if (recorded) planner.addAnyRequest();
  if (slots && !slots->resident) {
    for (const int32_t slot : hostSlots) {
      if (slot >= 0) planner.add(slots_[slot].request);
    }
    operation.requests.slots =
        static_cast<const int32_t*>(site.carry(hostSlots.data(), slots->bytes()));
  } else {
    for (const Slot& slot : std::span(slots_).first(slots ? slots_.size() : draw.rows())) {
      planner.add(slot.request);
    }
    if (slots) operation.requests.slots = slots->as<int32_t>();
    if (slots) operation.uncheckedSlots = slots_.size();
  }
  operation.plan = planner.result();
}

}  // namespace hipsort
