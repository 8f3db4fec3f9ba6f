#include "binding/call.h"

#include <algorithm>

#include "binding/values.h"
#include "runtime/backend.h"
#include "runtime/transfer.h"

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
    open_ = &environment_.opened(*environment_.readArray(info[kX], name).device);
    stream_ = environment_.readStreamForWork(info[kStream], *open_->device);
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
  if (array.device != open_->device)
    fail(ErrorCode::InvalidArgValue, name, " is on another device");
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

View Call::companion(Napi::Value value, std::string_view name, std::optional<DType> dtype) {
  const View view = input(value, name, dtype);
  if (resident()) return view;
  requireLength(view, x_.shape.length());
  return reshaped(view, x_.shape);
}

std::optional<View> Call::parameter(Napi::Value value, std::string_view name) {
  if (value.IsUndefined()) return std::nullopt;
  if (value.IsNumber()) return input(value, name, std::nullopt);
  return readTypedArray(value, name, std::nullopt);
}

const void* Call::carry(const void* data, size_t bytes) {
  if (!resident()) return data;
  const Span copy{
      carried_.emplace_back(open_->device->memory().acquire(bytes, stream_.get())).get(), 0, bytes};
  upload(*open_->device, stream_, copy, static_cast<const std::byte*>(data));
  access_.reads.push_back(copy);
  return copy.data();
}

void Call::update(Allocation& state, std::shared_ptr<void> owner) {
  access_.writes.push_back({&state, 0, 0});
  owner_ = std::move(owner);
}

ErrorWord* Call::errorWord(size_t extent) {
  check_ = {nullptr, 0, extent};
  if (!resident()) return &hostError_;
  if (open_->recording)
    return check_.emplace(open_->recording->addErrorWord(extent, *stream_)).word();
  check_->allocation = open_->device->pinnedMemory().acquire(sizeof(ErrorWord), nullptr);
  return new (check_->word()) ErrorWord{0};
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
  const Array array =
      given.IsUndefined()
          ? newArrays_.at(slot).emplace(open_->device->allocate(dtype, shape, *stream_))
          : environment_.readArray(given, name);
  const View view = residentView(array, name, dtype);
  if (array.shape != shape) {
    fail(ErrorCode::InvalidArgValue, name, " must have shape ", shape, ", but has ", array.shape);
  }
  access_.writes.push_back(array.span());
  return view;
}

void Call::queue(const std::optional<Operation>& operation) {
  if (!operation) return;
  Step step{*operation, std::move(access_), check_, owner_};
  if (!open_->recording)
    return open_->device->run(stream_, std::move(step), open_->forcedAlgorithm);
  // New outputs can be read before the first launch.
  for (const auto& array : newArrays_) {
    if (array) open_->device->zero(stream_, array->span());
  }
  open_->recording->add(std::move(step), open_->forcedAlgorithm);
}

Napi::Value Call::run(const std::optional<Operation>& operation) {
  const Napi::Env env = info_.Env();
  if (!resident()) {
    if (operation) backend::runOnHost(*operation);
    // Host values were checked, so only another thread's write gets here.
    if (check_ && hostError_ != 0) throwErrorWord(hostError_, check_->extent);
  } else {
    queue(operation);
  }
  for (size_t slot = 0; slot < outputCount_; ++slot) {
    if (auto& array = newArrays_.at(slot)) {
      newOutputs_.at(slot) = environment_.addArray(env, std::move(*array));
    }
  }
  if (newOutputs_[0].IsEmpty()) return env.Undefined();
  if (outputCount_ == 1) return newOutputs_[0];
  std::array<napi_value, kMostOutputs> all{};
  std::ranges::transform(newOutputs_, all.begin(), [&](Napi::Value output) {
    return output.IsEmpty() ? env.Undefined() : output;
  });
  return environment_.newList(std::span(all).first(outputCount_));
}

}  // namespace hipsort::binding
