// A continuous batch: each slot's request, step and token counts, kept on a device.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device.h"
#include "sampling/draw_call.h"
#include "sampling/initial_dry.h"
#include "sampling/planner.h"

namespace hipsort {

struct SamplerOptions {
  double vocab;
  double slots;
  LogprobOptions logprobs;
};

struct PenaltyOptions {
  std::optional<double> repetition;
  std::optional<double> frequency;
  std::optional<double> presence;
  std::optional<double> window;
  bool countPrompt;
};

// The tokens are float64, as JavaScript gave them.
struct SlotOptions {
  Request request;
  std::span<const double> bias;
  std::span<const double> prompt;
  std::span<const double> output;
  PenaltyOptions penalties;
  DryOptions dry;
  LogprobOptions logprobs;
};

class Sampler {
 public:
  // The slots that a step may advance.
  using Touched = std::vector<int32_t>;

  Sampler(Device& device, const std::shared_ptr<Stream>& stream, const SamplerOptions& options);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  Device& device() const { return device_; }
  // Every job that uses a slot writes this allocation, which orders them.
  Allocation& state() const { return *state_; }
  // The most that a request may ask for, and its default.
  const LogprobRequest& logprobs() const { return logprobs_; }
  const SamplingPlan& neededSoFar() const { return neededSoFar_.result(); }

  void set(double slot, const SlotOptions& options, const std::shared_ptr<Stream>& stream);
  void release(double slot, const std::shared_ptr<Stream>& stream);

  // Completes a draw. A `recorded` one also serves later requests.
  Touched describe(DrawCall& draw, const std::optional<View>& slots, bool recorded) const;

  // A step whose inputs fail has drawn from junk, so its requests fail from then on, until they are
  // set again. This adds their errors to the inputs' `errors`, and leaves them all with the slots.
  void shareErrors(const Touched& slots, DeferredErrors& errors);

 private:
  struct Slot {
    Request request;                     // As it was set.
    std::shared_ptr<Allocation> extras;  // Its bias, its DRY state and its history.
    std::shared_ptr<const DeferredErrors> errors;
  };

  size_t checkedSlot(double slot) const;
  Touched checkedSlots(const View& slots) const;
  void store(size_t number, Slot slot, const std::shared_ptr<Stream>& stream);

  Device& device_;
  size_t vocab_;
  LogprobRequest logprobs_;
  std::shared_ptr<Allocation> state_;
  std::vector<Slot> slots_;
  SamplingPlanner neededSoFar_;
};

}  // namespace hipsort
