// The requests of a continuous batch. They live on the device, where draws advance them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ops/sampling/draw_call.h"
#include "runtime/device.h"

namespace hipsort {

struct SamplerOptions {
  double vocab;
  double slots;
  LogprobOptions report;
};

// The tokens are float64, as JavaScript gave them.
struct SlotOptions {
  Request request;
  std::span<const double> bias;
  std::span<const double> prompt;
  std::span<const double> output;
};

class Sampler {
 public:
  Sampler(Device& device, const std::shared_ptr<Stream>& stream, const SamplerOptions& options);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  Device& device() const { return device_; }
  // Every job that uses a slot writes this allocation, which orders them.
  Allocation& state() const { return *state_; }

  void set(double slot, const SlotOptions& options, const std::shared_ptr<Stream>& stream);
  void release(double slot, const std::shared_ptr<Stream>& stream);

  // Completes a draw. It may point into `hostSlots`. A `recorded` one also serves later requests.
  void describe(DrawCall& draw, const std::optional<View>& slots, std::vector<int32_t>& hostSlots,
                bool recorded, CallSite& site) const;

 private:
  struct Slot {
    Request request;                     // As it was set.
    std::shared_ptr<Allocation> extras;  // Its bias, and then its history.
  };

  size_t checkedSlot(double slot) const;
  std::vector<uint32_t> historyOf(const SlotOptions& options) const;
  void checkSlots(std::span<const int32_t> slots) const;
  void store(size_t number, Slot slot, const std::shared_ptr<Stream>& stream);

  Device& device_;
  size_t vocab_;
  LogprobOptions report_;
  std::shared_ptr<Allocation> state_;
  std::vector<Slot> slots_;
};

}  // namespace hipsort
