#include "binding/call.h"

#include "binding/arguments.h"
#include "core/backend.h"

namespace hipsort::binding {
namespace {

enum Argument : uint8_t { kX, kShape, kDType, kStream, kFirstOut };

}  // namespace

Call::Call(const Napi::CallbackInfo& info, std::string_view name)
    : info_(info), environment_(Environment::of(info.Env())) {
  const auto shape = readOptional(info[kShape], "shape", readShape);
  const auto dtype = readOptional(info[kDType], "dtype", readDType);
  if (info[kX].IsNumber()) {
    device_ = environment_.readArray(info[kX], name).device;
    stream_ = environment_.readStream(info[kStream], *device_);
  }
  x_ = input(info[kX], name, dtype);
  if (resident() && shape && *shape != x_.shape) {
    fail(ErrorCode::InvalidArgValue, "shape is ", *shape, ", but ", name, " has shape ", x_.shape,
         "; call reshape() on a DeviceArray");
  }
  x_ = reshaped(x_, shape);
}

View Call::residentView(const Array& array, std::string_view name,
                        std::optional<DType> dtype) const {
  if (array.device != device_) fail(ErrorCode::InvalidArgValue, name, " is on another device");
  if (dtype && *dtype != array.dtype) {
    fail(ErrorCode::InvalidArgType, name, " must have dtype ", infoOf(*dtype).name, ", but has ",
         infoOf(array.dtype).name);
  }
  return {name, array.span().data(), array.dtype, array.shape};
}

View Call::input(Napi::Value value, std::string_view name, std::optional<DType> dtype) {
  if (!resident()) return readTypedArray(value, name, dtype);
  const Array array = environment_.readArray(value, name);
  access_.reads.push_back(array.span());
  return residentView(array, name, dtype);
}

View Call::next(std::string_view name, DType dtype, const Shape& shape) {
  const size_t slot = outputCount_++;
  Napi::Value given = info_[kFirstOut + slot];
  if (!resident()) {
    if (given.IsUndefined()) {
      given = newOutputs_.at(slot) = environment_.newTypedArray(info_.Env(), dtype, shape.length());
    }
    const View view = readTypedArray(given, name, dtype);
    requireLength(view, shape.length());
    return reshaped(view, shape);
  }
  const Array array = given.IsUndefined()
                          ? newArrays_.at(slot).emplace(device_->allocate(dtype, shape, *stream_))
                          : environment_.readArray(given, name);
  const View view = residentView(array, name, dtype);
  if (array.shape != shape) {
    fail(ErrorCode::InvalidArgValue, name, " must have shape ", shape, ", but has ", array.shape);
  }
  access_.writes.push_back(array.span());
  return view;
}

Napi::Value Call::run(const std::optional<Operation>& operation) {
  const Napi::Env env = info_.Env();
  if (!resident()) {
    if (operation) backend::runOnHost(*operation);
  } else if (operation) {
    device_->run(stream_, *operation, std::move(access_),
                 environment_.opened(*device_).forcedAlgorithm);
  } else {
    device_->submit(stream_, access_, [](backend::Queue& /*queue*/) {});
  }
  for (size_t slot = 0; slot < outputCount_; ++slot) {
    if (auto& array = newArrays_.at(slot)) {
      newOutputs_.at(slot) = environment_.addArray(env, std::move(*array));
    }
  }
  if (newOutputs_[0].IsEmpty()) return env.Undefined();
  if (newOutputs_[1].IsEmpty()) return newOutputs_[0];
  Napi::Array both = Napi::Array::New(env, 2);
  both[0U] = newOutputs_[0];
  both[1U] = newOutputs_[1];
  return both;
}

}  // namespace hipsort::binding
