#include "binding/call.h"

#include "binding/arguments.h"
#include "core/backend.h"
#include "core/transfer.h"

namespace hipsort::binding {
namespace {

enum Argument : uint8_t { kX, kShape, kDType, kStream, kFirstOut, kSecondOut };

}  // namespace

Call::Call(const Napi::CallbackInfo& info, std::string_view name)
    : info_(info),
      environment_(Environment::of(info.Env())),
      givenOutputs_{info[kFirstOut], info[kSecondOut]} {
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
  return {name, array.span().data(), array.dtype, array.shape, true};
}

View Call::input(Napi::Value value, std::string_view name, std::optional<DType> dtype) {
  if (!resident()) return readTypedArray(value, name, dtype);
  const Array array = environment_.readArray(value, name);
  access_.reads.push_back(array.span());
  return residentView(array, name, dtype);
}

View Call::parameter(Napi::Value value, std::string_view name) {
  if (value.IsNumber()) return input(value, name, std::nullopt);
  return readTypedArray(value, name, std::nullopt);
}

const void* Call::carry(const void* data, size_t bytes) {
  if (!resident()) return data;
  const Span copy{carried_.emplace_back(device_->memory().acquire(bytes, stream_.get())).get(), 0,
                  bytes};
  upload(*device_, stream_, copy, static_cast<const std::byte*>(data));
  access_.reads.push_back(copy);
  return copy.data();
}

FaultWord* Call::faultWord(size_t extent) {
  check_ = {nullptr, extent};
  if (!resident()) return &hostFault_;
  check_->word = device_->pinnedMemory().acquire(sizeof(FaultWord), nullptr);
  return new (check_->word->data) FaultWord{0};
}

View Call::output(std::string_view name, DType dtype, const Shape& shape) {
  const size_t slot = outputCount_++;
  Napi::Value given = givenOutputs_.at(slot);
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
    // Host values were checked, so only another thread's write gets here.
    if (check_ && hostFault_ != 0) failFault(hostFault_, check_->extent);
  } else if (operation) {
    device_->run(stream_, {*operation, std::move(access_), check_},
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
  if (outputCount_ == 1) return newOutputs_[0];
  Napi::Array all = Napi::Array::New(env, outputCount_);
  for (uint32_t slot = 0; slot < outputCount_; ++slot) {
    if (!newOutputs_.at(slot).IsEmpty()) all[slot] = newOutputs_.at(slot);
  }
  return all;
}

}  // namespace hipsort::binding
