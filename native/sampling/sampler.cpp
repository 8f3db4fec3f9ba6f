#include "sampling/sampler.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "common/error.h"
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

float checkedPenalty(std::string_view name, double given, bool multiplies) {
  const auto penalty = static_cast<float>(given);
  if (!std::isfinite(penalty) || (multiplies && penalty <= 0)) {
    fail(ErrorCode::OutOfRange, name, " must be a finite float32", multiplies ? " above 0" : "",
         ", but got ", numberText(given));
  }
  return penalty;
}

Penalties checkedPenalties(const PenaltyOptions& options) {
  return {checkedPenalty("repetitionPenalty", options.repetition.value_or(1), true),
          checkedPenalty("frequencyPenalty", options.frequency.value_or(0), false),
          checkedPenalty("presencePenalty", options.presence.value_or(0), false)};
}

// The prompt and the output, as entries of a TokenHistory.
std::vector<uint32_t> checkedEntries(const SlotOptions& options, size_t vocab) {
  const auto checked = [&](std::string_view name, double token) {
    return static_cast<uint32_t>(checkedCount(name, token, vocab - 1, "the last token"));
  };
  const uint32_t ofPrompt = options.penalties.countPrompt ? 0 : kInPrompt;
  std::vector<uint32_t> entries;
  entries.reserve(options.prompt.size() + options.output.size());
  for (const double token : options.prompt) {
    const bool isPlaceholder = token < 0 && std::isfinite(token) && token == std::floor(token);
    entries.push_back(isPlaceholder ? kPlaceholder
                                    : checked("a token of prompt", token) | ofPrompt);
  }
  for (const double token : options.output) entries.push_back(checked("a token of output", token));
  return entries;
}

// A TokenHistory's arrays, one behind the other, as they start.
class InitialHistory {
 public:
  // With no window, every token counts.
  InitialHistory(std::vector<uint32_t> entries, const Penalties& penalties,
                 std::optional<uint32_t> window, size_t vocab)
      : vocab_(vocab), window_(window.value_or(0)) {
    if (!penalties.any() || window == 0U) return;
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
  uint32_t window_;
  std::vector<uint32_t> words_;  // Empty without penalties.
};

}  // namespace

Sampler::Sampler(Device& device, const std::shared_ptr<Stream>& stream,
                 const SamplerOptions& options)
    : device_(device),
      vocab_(checkedSize("vocab", options.vocab, kMaxWidth)),
      logprobs_(options.logprobs.checked(vocab_, "the vocabulary")),
      neededSoFar_(static_cast<uint32_t>(vocab_)) {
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
  requireListed(options.request);
  const Penalties penalties = checkedPenalties(options.penalties);
  const auto window = checkedWindow("penaltyWindow", options.penalties.window.value_or(-1));
  std::vector<uint32_t> entries = checkedEntries(options, vocab_);
  InitialDry dry(options.dry, entries, vocab_);
  const InitialHistory history(std::move(entries), penalties, window, vocab_);
  if (options.logprobs.logprobs && !logprobs_.drawn) {
    fail(ErrorCode::OutOfRange, "logprobs can be true only if createSampler was given it too");
  }

  Slot made{options.request, nullptr, nullptr};
  made.request.logprobs = options.logprobs.checked(logprobs_.top, "what createSampler was given");
  made.request.penalties = penalties;
  made.request.step += static_cast<uint32_t>(options.output.size());
  if (const size_t bytes = biasBytes.size() + dry.bytes() + history.bytes(); bytes > 0) {
    made.extras = device_.memory().acquire(bytes, stream.get());
    const auto write = [&](size_t offset, std::span<const std::byte> contents) {
      if (contents.empty()) return;
      upload(device_, stream, {made.extras.get(), offset, contents.size()}, contents.data());
    };
    std::byte* const data = made.extras->data;
    write(0, biasBytes);
    made.request.bias = {reinterpret_cast<const Bias*>(data), static_cast<uint32_t>(bias.size())};
    if (dry.bytes() > 0) {
      for (const auto& [offset, contents] : dry.placeAt(data + biasBytes.size())) {
        write(biasBytes.size() + offset, contents);
      }
      made.request.dry = reinterpret_cast<Dry*>(data + biasBytes.size());
    }
    write(bytes - history.bytes(), history.contents());
    made.request.history = history.placedAt(data + bytes - history.bytes());
  }
  neededSoFar_.add(made.request);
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
    operation.requests.slots = draw.snapshotSlots(touched);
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
  if (recorded) {
    planner.addAnyRequest();
    operation.neededSoFar = &neededSoFar();
  }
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
