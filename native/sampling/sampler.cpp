#include "sampling/sampler.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "common/error.h"
#include "runtime/transfer.h"
#include "sampling/planner.h"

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

// A longer one would cost memory for nothing, so it counts all.
constexpr double kLongestWindow = 1 << 22;

bool isWhole(double value) { return std::isfinite(value) && value == std::floor(value); }

// A TokenHistory's arrays, one behind the other, as they start.
class InitialHistory {
 public:
  InitialHistory(const SlotOptions& options, size_t vocab) : vocab_(vocab) {
    const double window = options.penaltyWindow;
    if (!isWhole(window) || window < -1) {
      fail(ErrorCode::OutOfRange, "penaltyWindow must be an integer from -1 up, but got ",
           numberText(window));
    }
    std::vector<uint32_t> entries = entriesOf(options);
    if (!options.request.penalties.any() || window == 0) return;
    window_ = window > 0 && window <= kLongestWindow ? static_cast<uint32_t>(window) : 0;
    if (window_ > 0 && entries.size() > window_) {
      entries.erase(entries.begin(), entries.end() - window_);
    }
    words_.resize(ringStart());
    for (uint32_t& entry : std::views::reverse(entries)) count(entry);
    if (window_ > 0) words_.insert(words_.end(), entries.begin(), entries.end());
  }

  std::span<const std::byte> contents() const { return std::as_bytes(std::span(words_)); }
  // With room for a full window.
  size_t bytes() const { return words_.empty() ? 0 : (ringStart() + window_) * sizeof(uint32_t); }

  TokenHistory placedAt(std::byte* data) const {
    if (words_.empty()) return {};
    auto* const words = reinterpret_cast<uint32_t*>(data);
    return {words, words + vocab_, words + ringStart(), window_,
            static_cast<uint32_t>(words_.size() - ringStart())};
  }

 private:
  size_t ringStart() const { return vocab_ + ceilDiv<size_t>(vocab_, 32); }

  std::vector<uint32_t> entriesOf(const SlotOptions& options) const {
    const auto checked = [&](std::string_view name, double token) {
      return static_cast<uint32_t>(checkedCount(name, token, vocab_ - 1, "the last token"));
    };
    std::vector<uint32_t> entries;
    entries.reserve(options.prompt.size() + options.output.size());
    for (const double token : options.prompt) {
      const bool isPlaceholder = token < 0 && isWhole(token);
      entries.push_back(isPlaceholder ? kPlaceholder
                                      : checked("a token of prompt", token) | kInPrompt);
    }
    for (const double token : options.output)
      entries.push_back(checked("a token of output", token));
    return entries;
  }

  // Entries come last first, so that a prompt token's earlier uses become placeholders.
  void count(uint32_t& entry) {
    if (entry == kPlaceholder) return;
    const uint32_t token = entry & ~kInPrompt;
    const bool repeated = (entry & words_[token] & kInPrompt) != 0;
    words_[token] = entry == token ? words_[token] + 1 : words_[token] | kInPrompt;
    words_[vocab_ + token / 32] |= 1U << token % 32;
    if (repeated) entry = kPlaceholder;
  }

  size_t vocab_;
  uint32_t window_ = 0;
  std::vector<uint32_t> words_;  // Empty without penalties.
};

}  // namespace

Sampler::Sampler(Device& device, const std::shared_ptr<Stream>& stream,
                 const SamplerOptions& options)
    : device_(device),
      vocab_(checkedSize("vocab", options.vocab, kMaxWidth)),
      logprobs_(options.logprobs.checked(vocab_, "the vocabulary")) {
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

void Sampler::set(double slot, const SlotOptions& options, const std::shared_ptr<Stream>& stream) {
  const size_t number = checkedSlot(slot);
  const std::vector<Bias> bias = checkedBias(options.bias, vocab_);
  const auto biasBytes = std::as_bytes(std::span(bias));
  const InitialHistory history(options, vocab_);
  if (options.logprobs.logprobs && !logprobs_.drawn) {
    fail(ErrorCode::OutOfRange, "logprobs can be true only if createSampler was given it too");
  }

  Slot made{options.request, nullptr, nullptr};
  made.request.logprobs = options.logprobs.checked(logprobs_.top, "what createSampler was given");
  made.request.step += static_cast<uint32_t>(options.output.size());
  if (const size_t bytes = biasBytes.size() + history.bytes(); bytes > 0) {
    made.extras = device_.memory().acquire(bytes, stream.get());
    const Span biasSpan{made.extras.get(), 0, biasBytes.size()};
    const Span historySpan{made.extras.get(), biasBytes.size(), history.contents().size()};
    upload(device_, stream, biasSpan, biasBytes.data());
    upload(device_, stream, historySpan, history.contents().data());
    made.request.bias = {reinterpret_cast<const Bias*>(biasSpan.data()),
                         static_cast<uint32_t>(bias.size())};
    made.request.history = history.placedAt(historySpan.data());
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

Sampler::Touched Sampler::checkedSlots(const View& slots) const {
  const Numbers given = indicesOf(slots);
  Touched checked(slots.shape.length());
  std::vector<bool> taken(slots_.size());
  for (size_t row = 0; row < checked.size(); ++row) {
    const int32_t slot = checked[row] = given.indexAt(row);
    if (slot == -1) continue;
    if (!isIndexOrNone(slot, taken.size())) failDraw(slot, kBadSlot, taken.size());
    if (taken[slot]) failDraw(slot, kRepeatedSlot, taken.size());
    taken[slot] = true;
  }
  return checked;
}

Sampler::Touched Sampler::describe(DrawCall& draw, const std::optional<View>& slots,
                                   bool recorded) const {
  if (draw.width() != vocab_) {
    fail(ErrorCode::InvalidArgValue, "logits have rows of ", draw.width(), ", but vocab is ",
         vocab_, "; give their shape, and for padded rows width: ", vocab_);
  }
  if (slots) {
    requireOneARow(*slots, draw.sequences());
  } else if (draw.sequences() > slots_.size()) {
    fail(ErrorCode::OutOfRange, "logits have ", draw.sequences(),
         " rows, but the sampler has only ", slots_.size(),
         " slots; map rows to slots with the slots option");
  }
  Sample& operation = draw.operation;
  Touched touched;
  if (slots && !slots->resident) {
    touched = checkedSlots(*slots);
    operation.requests.slots = draw.carrySlots(touched);
    std::erase(touched, -1);
  } else {
    if (slots) operation.unchecked.slots = indicesOf(*slots);
    touched.resize(slots ? slots_.size() : draw.sequences());
    std::iota(touched.begin(), touched.end(), 0);
  }
  draw.makeOutputs(logprobs_);

  operation.unchecked.slotCount = slots_.size();
  operation.requests.table = reinterpret_cast<Request*>(state_->data);
  operation.requests.advance = true;
  SamplingPlanner planner(draw.width());
  if (recorded) planner.addAnyRequest();
  for (const int32_t slot : touched) planner.add(slots_[slot].request);
  operation.plan = planner.result();
  return touched;
}

void Sampler::shareErrors(const Touched& slots, DeferredErrors& errors) {
  const DeferredErrors* previous = nullptr;
  for (const int32_t slot : slots) {
    const DeferredErrors* own = slots_[slot].errors.get();
    if (own == nullptr || std::exchange(previous, own) == own) continue;
    for (const auto& error : *own) {
      const bool done = error->job.done();
      if (done && *error->word == 0) continue;
      if (std::ranges::find(errors, error) == errors.end()) errors.push_back(error);
      if (done) break;  // One certain error is enough, and keeps the list short.
    }
  }
  if (errors.empty() && previous == nullptr) return;
  const auto shared = errors.empty() ? nullptr : std::make_shared<const DeferredErrors>(errors);
  for (const int32_t slot : slots) {
    if (slots_[slot].request.active) slots_[slot].errors = shared;
  }
}

}  // namespace hipsort
