#include "binding/environment.h"

#include <cstdlib>

#include "binding/values.h"

namespace hipsort::binding {
namespace {

constexpr std::array<const char*, kDTypes.size()> kTypedArrayNames{
    "Uint16Array", "Uint16Array", "Float32Array", "Float64Array", "Int8Array",     "Uint8Array",
    "Int16Array",  "Uint16Array", "Int32Array",   "Uint32Array",  "BigInt64Array", "BigUint64Array",
};

Napi::FunctionReference globalClass(Napi::Object global, const char* name) {
  return Napi::Persistent(readFunction(global.Get(name), name));
}

}  // namespace

Environment::Environment(Napi::Env env)
    : results(Napi::Persistent(Napi::Float64Array::New(env, kMostResults * kResultNumbers))),
      promises(env) {
  useClassesOf(env.Global());
}

void Environment::useClassesOf(Napi::Object global) {
  arrayClass_ = globalClass(global, "Array");
  for (size_t i = 0; i < kTypedArrayNames.size(); ++i) {
    typedArrayClasses_[i] = globalClass(global, kTypedArrayNames[i]);
  }
}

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

void Environment::releaseArray(Napi::Value handle) { arrays_.remove(readNumber(handle, "array")); }

void Environment::reportMemory(Napi::Env env) {
  constexpr int64_t kLeastChange = 256 << 10;
  const int64_t change = static_cast<int64_t>(ExternalMemory::totalOfThisThread()) - reportedBytes_;
  if (std::abs(change) < kLeastChange) return;
  reportedBytes_ += change;
  int64_t total = 0;
  napi_adjust_external_memory(env, change, &total);
}

Napi::Object Environment::newTypedArray(Napi::Env env, DType dtype, size_t length) const {
  const auto index = static_cast<size_t>(dtype);
  for (bool trimmed = false;; trimmed = true) {
    try {
      return typedArrayClasses_[index].Value().New({Napi::Value::From(env, length)});
    } catch (const Napi::Error& error) {
      if (trimmed) {
        fail(ErrorCode::OutOfMemory, "Node could not make a ", kTypedArrayNames[index], " of ",
             length, " elements (", error.Message(), "); work on slices");
      }
    }
    Device::trimAll();
  }
}

Napi::Object Environment::newTypedArray(DType dtype, Napi::ArrayBuffer buffer) const {
  return typedArrayClasses_[static_cast<size_t>(dtype)].New({buffer});
}

Napi::Object Environment::newList(std::span<const napi_value> values) const {
  return arrayClass_.Value().New(values.size(), values.data());
}

}  // namespace hipsort::binding
