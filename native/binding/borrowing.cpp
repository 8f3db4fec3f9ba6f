// Exports that borrow and lend GPU memory and streams.
#include "runtime/borrowing.h"

#include <cstring>

#include "binding/environment.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"

namespace hipsort::binding {
namespace {

uint64_t readAddress(Napi::Value value, std::string_view name) {
  if (!value.IsBigInt()) failType(name, "a bigint", value);
  bool lossless = false;
  const uint64_t address = value.As<Napi::BigInt>().Uint64Value(&lossless);
  if (!lossless) {
    fail(ErrorCode::OutOfRange, name, " must be from 0 to 2^64 - 1, but got ",
         value.ToString().Utf8Value());
  }
  return address;
}

Napi::Value wrap(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Device& device = *environment.readDevice(info[0]).device;
  const uint64_t pointer = readAddress(info[1], "pointer");
  const DType dtype = readDType(info[2], "dtype");
  return environment.addArray(info.Env(),
                              wrapMemory(device, pointer, dtype, readShape(info[3], "shape")));
}

Napi::Value openShared(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Device& device = *environment.readDevice(info[0]).device;
  const DType dtype = readDType(info[2], "dtype");
  const Shape shape = readShape(info[3], "shape");
  const size_t offset = checkedCount("byteOffset", readNumber(info[4], "byteOffset"),
                                     Shape::kMaxLength, "the largest safe integer");
  backend::SharedHandle handle;
  const View given = readTypedArray(info[1], "handle", DType::Uint8);
  requireLength(given, handle.size());
  std::memcpy(handle.data(), given.data, handle.size());
  return environment.addArray(info.Env(), openSharedMemory(device, handle, offset, dtype, shape));
}

Napi::Value share(const Napi::CallbackInfo& info) {
  const Environment& environment = Environment::of(info.Env());
  const Array array = environment.readArray(info[0], "the array");
  const backend::SharedHandle handle = shareMemory(array);
  const Napi::Object bytes = environment.typedArrays.zeroed(DType::Uint8, handle.size());
  const View into = readTypedArray(bytes, "handle", DType::Uint8);
  requireLength(into, handle.size());
  std::memcpy(into.data, handle.data(), handle.size());
  Napi::Object result = Napi::Object::New(info.Env());
  result["handle"] = bytes;
  result["byteOffset"] = static_cast<double>(array.offset);
  return result;
}

Napi::Value pointer(const Napi::CallbackInfo& info) {
  const Array array = Environment::of(info.Env()).readArray(info[0], "the array");
  interopOf(*array.device, "pointer");
  return Napi::BigInt::New(info.Env(), reinterpret_cast<uint64_t>(array.span().data()));
}

Napi::Value borrowStream(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  OpenDevice& open = environment.readDevice(info[0]);
  return environment.addStream(info.Env(), open,
                               wrapStream(*open.device, readAddress(info[1], "handle")));
}

Napi::Value streamHandle(const Napi::CallbackInfo& info) {
  const auto& [device, stream] =
      Environment::of(info.Env()).streams.get(readNumber(info[0], "stream"), "stream");
  return Napi::BigInt::New(info.Env(), stream->expose(interopOf(*device, "handle")));
}

}  // namespace

void defineBorrowing(Napi::Object exports) {
  define(exports, "wrap", wrap);
  define(exports, "openShared", openShared);
  define(exports, "share", share);
  define(exports, "pointer", pointer);
  define(exports, "wrapStream", borrowStream);
  define(exports, "streamHandle", streamHandle);
}

}  // namespace hipsort::binding
