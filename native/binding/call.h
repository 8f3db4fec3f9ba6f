// One call of an operation. Typed arrays run now on the CPU; handles are queued on their device.
#pragma once

#include <napi.h>

#include <array>
#include <optional>
#include <vector>

#include "binding/environment.h"
#include "core/call_site.h"

namespace hipsort::binding {

// Every operation's arguments begin (x, shape, dtype, stream, firstOut, secondOut).
inline Napi::Value own(const Napi::CallbackInfo& info, size_t index) { return info[6 + index]; }

class Call final : public CallSite {
 public:
  // Reads x. No JavaScript may run between this and run().
  Call(const Napi::CallbackInfo& info, std::string_view name);

  // For an operation with more than two outputs.
  void bringOutput(size_t slot, Napi::Value given) { givenOutputs_.at(slot) = given; }

  bool resident() const { return device_ != nullptr; }
  const View& x() const { return x_; }

  // A further input, which must be where x is.
  View input(Napi::Value value, std::string_view name, std::optional<DType> dtype);
  // An option's array, which may also be a typed array when x is resident.
  View parameter(Napi::Value value, std::string_view name);

  View output(std::string_view name, DType dtype, const Shape& shape) override;
  const void* carry(const void* data, size_t bytes) override;
  FaultWord* faultWord(size_t extent) override;

  // Gives the outputs that the caller didn't bring: one, or an array of them.
  Napi::Value run(const std::optional<Operation>& operation);

 private:
  static constexpr size_t kMostOutputs = 4;

  View residentView(const Array& array, std::string_view name, std::optional<DType> dtype) const;

  const Napi::CallbackInfo& info_;
  Environment& environment_;
  Device* device_ = nullptr;
  std::shared_ptr<Stream> stream_;
  Access access_;
  View x_{};
  std::vector<std::shared_ptr<Block>> carried_;
  std::optional<FaultCheck> check_;
  FaultWord hostFault_ = 0;
  size_t outputCount_ = 0;
  std::array<Napi::Value, kMostOutputs> givenOutputs_;
  std::array<Napi::Value, kMostOutputs> newOutputs_;
  std::array<std::optional<Array>, kMostOutputs> newArrays_;
};

}  // namespace hipsort::binding
