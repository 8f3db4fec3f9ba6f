// One call of an operation. Typed arrays run now on the CPU; handles are queued on their device.
#pragma once

#include <napi.h>

#include <array>
#include <optional>

#include "binding/environment.h"
#include "core/validate.h"

namespace hipsort::binding {

// Every operation's arguments begin (x, shape, dtype, stream, firstOut, secondOut).
inline constexpr size_t kFirstOwnArgument = 6;

class Call final : public Outputs {
 public:
  // Reads x. No JavaScript may run between this and run().
  Call(const Napi::CallbackInfo& info, std::string_view name);

  bool resident() const { return device_ != nullptr; }
  const View& x() const { return x_; }

  // A further input, which must be where x is.
  View input(Napi::Value value, std::string_view name, std::optional<DType> dtype);
  View next(std::string_view name, DType dtype, const Shape& shape) override;

  // Gives the outputs that the caller didn't bring: one, or an array of two.
  Napi::Value run(const std::optional<Operation>& operation);

 private:
  View residentView(const Array& array, std::string_view name, std::optional<DType> dtype) const;

  const Napi::CallbackInfo& info_;
  Environment& environment_;
  Device* device_ = nullptr;
  std::shared_ptr<Stream> stream_;
  Access access_;
  View x_{};
  size_t outputCount_ = 0;
  std::array<Napi::Value, 2> newOutputs_;
  std::array<std::optional<Array>, 2> newArrays_;
};

}  // namespace hipsort::binding
