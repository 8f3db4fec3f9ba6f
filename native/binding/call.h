// One call of an operation. Typed arrays run now on the CPU; handles are queued on their device.
#pragma once

#include <napi.h>

#include <array>
#include <optional>
#include <vector>

#include "binding/environment.h"
#include "ops/call_site.h"

namespace hipsort::binding {

// Every operation's arguments begin (x, shape, dtype, stream, firstOut, secondOut).
inline constexpr size_t kOwnArguments = 6;

inline Napi::Value own(const Napi::CallbackInfo& info, size_t index) {
  return info[kOwnArguments + index];
}

class Call final : public CallSite {
 public:
  // Reads x. No JavaScript may run between this and run().
  Call(const Napi::CallbackInfo& info, std::string_view name);

  // For an operation with more than two outputs.
  void bringOutput(size_t slot, Napi::Value given) { givenOutputs_.at(slot) = given; }

  bool resident() const { return open_ != nullptr; }
  // Null for typed arrays.
  const OpenDevice* device() const { return open_; }
  const View& x() const { return x_; }

  // A further input, which must be where x is.
  View input(Napi::Value value, std::string_view name, std::optional<DType> dtype);
  // The same for one with an element for each of x's. A typed array takes on x's shape.
  View companion(Napi::Value value, std::string_view name, std::optional<DType> dtype);
  // An option's array, if given. It may also be a typed array when x is resident.
  std::optional<View> parameter(Napi::Value value, std::string_view name);

  // State that the operation changes, and what keeps the memory that it points to alive.
  void update(Allocation& state, std::shared_ptr<void> owner);

  View output(std::string_view name, DType dtype, const Shape& shape) override;
  const void* carry(const void* data, size_t bytes) override;
  ErrorWord* errorWord(size_t extent) override;

  // Gives the outputs that the caller didn't bring: one, or an array of them.
  Napi::Value run(const std::optional<Operation>& operation);

 private:
  static constexpr size_t kMostOutputs = 4;

  View residentView(const Array& array, std::string_view name, std::optional<DType> dtype) const;

  void queue(const std::optional<Operation>& operation);

  const Napi::CallbackInfo& info_;
  Environment& environment_;
  OpenDevice* open_ = nullptr;
  std::shared_ptr<Stream> stream_;
  Access access_;
  View x_{};
  std::vector<std::shared_ptr<Allocation>> carried_;
  std::shared_ptr<void> owner_;
  std::optional<ErrorSlot> check_;
  ErrorWord hostError_ = 0;
  size_t outputCount_ = 0;
  std::array<Napi::Value, kMostOutputs> givenOutputs_;
  std::array<Napi::Value, kMostOutputs> newOutputs_;
  std::array<std::optional<Array>, kMostOutputs> newArrays_;
};

}  // namespace hipsort::binding
