#include "binding/environment.h"

#include <cstdlib>
#include <cstring>

#include "binding/values.h"

namespace hipsort::binding {

Environment::Environment(Napi::Env env)
    : results(Napi::Persistent(Napi::Float64Array::New(env, kMostResults * kResultNumbers))),
      typedArrays(env),
      promises(env) {}

OpenDevice& Environment::readDevice(Napi::Value index) {
  const backend::Survey& survey = backendSurvey();
  if (survey.devices.empty()) fail(ErrorCode::DeviceUnavailable, survey.problem);
  return opened(Device::open(checkedCount("device", readNumber(index, "device"),
                                          survey.devices.size() - 1, "the last device")));
}

OpenDevice& Environment::opened(Device& device) {
  OpenDevice& open = devices_[&device];
  if (!open.defaultStream) open = {&device, device.createStream(), {}, {}, {}};
  return open;
}

Napi::Value Environment::addStream(Napi::Env env, OpenDevice& open,
                                   const std::shared_ptr<Stream>& stream) {
  std::erase_if(open.otherStreams, [](const auto& other) { return other.expired(); });
  open.otherStreams.push_back(stream);
  return Napi::Number::New(env, streams.add({open.device, stream}));
}

std::shared_ptr<Stream> Environment::readStream(Napi::Value handle, Device& device) {
  if (handle.IsUndefined()) return opened(device).defaultStream;
  const StreamHandle& found = streams.get(readNumber(handle, "stream"), "stream");
  if (found.device != &device) fail(ErrorCode::InvalidArgValue, "stream is on another device");
  return found.stream;
}

std::shared_ptr<Stream> Environment::readStreamForWork(Napi::Value handle, Device& device) {
  std::shared_ptr<Stream> stream = readStream(handle, device);
  if (stream->exposed()) stream->requireNotCaptured(*device.driver().interop());
  return stream;
}

Array Environment::readArray(Napi::Value handle, std::string_view name) const {
  if (!handle.IsNumber()) failType(name, "a DeviceArray", handle);
  return arrays_.get(handle.As<Napi::Number>().DoubleValue(), name);
}

Napi::Value Environment::addArray(Napi::Env env, Array array) {
  return Napi::Number::New(env, arrays_.add(std::move(array)));
}

void Environment::setResult(size_t slot, std::optional<Array> array) {
  double* numbers = resultNumbers_ + slot * kResultNumbers;
  numbers[0] = 0;
  if (!array) return;
  numbers[1] = static_cast<double>(array->dtype);
  numbers[2] = static_cast<double>(array->shape.rank());
  for (size_t axis = 0; axis < array->shape.rank(); ++axis) {
    numbers[3 + axis] = static_cast<double>(array->shape[axis]);
  }
  numbers[0] = arrays_.add(std::move(*array));
}

void Environment::setResult(size_t slot, const SmallResult& result) {
  double* numbers = resultNumbers_ + slot * kResultNumbers;
  numbers[0] = -1;
  numbers[1] = static_cast<double>(result.dtype);
  numbers[2] = static_cast<double>(result.length);
  std::memcpy(numbers + 3, result.bytes.data(), result.bytes.size());
}

void Environment::releaseArray(Napi::Value handle) { arrays_.remove(readNumber(handle, "array")); }

void Environment::reportMemory(Napi::Env env) {
  constexpr int64_t kLeastChange = 256 << 10;
  const int64_t change = static_cast<int64_t>(ExternalMemory::totalOfThisThread()) - reportedBytes_;
  if (std::abs(change) < kLeastChange) return;
  reportedBytes_ += change;
  int64_t total = 0;
  napi_adjust_external_memory(env, change, &total);
}

}  // namespace hipsort::binding
