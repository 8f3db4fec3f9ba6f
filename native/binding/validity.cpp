// Exports that move an array's validity, for uploadColumn(), to() and fit().
#include "binding/device_job.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"

namespace hipsort::binding {
namespace {

Array readSubject(const Napi::CallbackInfo& info) {
  return Environment::of(info.Env()).readArray(info[0], "the array");
}

DeviceJob jobOn(Napi::Env env, const Array& array) {
  OpenDevice& open = Environment::of(env).opened(*array.device);
  open.requireNotRecording("to()");
  return {open, open.defaultStream};
}

// Gives { counts, present } as new flat masks. One that would add nothing is left out.
Napi::Value validityMasks(const Napi::CallbackInfo& info) {
  const Array array = readSubject(info);
  const size_t length = array.shape.length();
  DeviceJob job = jobOn(info.Env(), array);
  const Validity validity = job.builder().validityOf(viewOf(array, {}));
  std::vector<std::pair<const char*, Array>> masks;
  const auto copy = [&](const char* name, const uint32_t* from) {
    const Array mask =
        array.device->allocate(DType::Uint32, Shape(maskWords(length)), *job.stream());
    job.access().writes.push_back(mask.span());
    job.builder().run(MakeMask{StridedBits{.from = from, .width = length},
                               {viewOf(mask, {}).as<uint32_t>(), maskWords(length)}});
    masks.emplace_back(name, mask);
  };
  if (validity.hasNulls()) copy("valid", validity.valid);
  if (validity.present != nullptr) copy("present", validity.present);
  job.submit();
  auto result = Napi::Object::New(info.Env());
  for (const auto& [name, mask] : masks) {
    result[name] = Environment::of(info.Env()).addArray(info.Env(), mask);
  }
  return result;
}

// Takes (array, counts, present), as validityMasks() gives them. It keeps copies.
Napi::Value setValidity(const Napi::CallbackInfo& info) {
  const Array array = readSubject(info);
  DeviceJob job = jobOn(info.Env(), array);
  const auto readMask = [&](Napi::Value handle) -> const uint32_t* {
    if (handle.IsUndefined()) return nullptr;
    const Array mask = Environment::of(info.Env()).readArray(handle, "mask");
    if (mask.device != array.device) fail(ErrorCode::InvalidArgValue, "mask is on another device");
    const View view = viewOf(mask, "mask");
    requireDType(view, DType::Uint32);
    requireLength(view, maskWords(array.shape.length()));
    job.access().reads.push_back(mask.span());
    return view.as<uint32_t>();
  };
  const uint32_t* valid = readMask(info[1]);
  const uint32_t* present = readMask(info[2]);
  job.builder().setValidity(viewOf(array, {}), {valid != nullptr ? valid : present, present});
  job.submit();
  return info.Env().Undefined();
}

Napi::Value writeCount(const Napi::CallbackInfo& info) {
  return Napi::Value::From(info.Env(), readSubject(info).allocation->writeCount);
}

// Takes (view, writes): a result's first `count` entries, and its writeCount() from when `count`
// was read. If it is still that result, the host now knows that they have no padding.
Napi::Value dropPadding(const Napi::CallbackInfo& info) {
  const Span span = readSubject(info).span();
  ValidityRanges& ranges = span.allocation->validity;
  bool isOwn = readNumber(info[1], "writes") == static_cast<double>(span.allocation->writeCount);
  ranges.forEach(span.offset, span.end(), [&](size_t, size_t, const StoredValidity& stored) {
    isOwn &= stored.endsAtCount;
  });
  if (isOwn) ranges.erase(span.offset, span.end());
  return info.Env().Undefined();
}

}  // namespace

void defineValidity(Napi::Object exports) {
  define(exports, "validityMasks", validityMasks);
  define(exports, "setValidity", setValidity);
  define(exports, "writeCount", writeCount);
  define(exports, "dropPadding", dropPadding);
}

}  // namespace hipsort::binding
