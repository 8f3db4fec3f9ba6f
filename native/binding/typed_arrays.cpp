#include "binding/typed_arrays.h"

#include "binding/values.h"
#include "common/error.h"
#include "common/host_memory.h"
#include "runtime/device.h"

namespace hipsort::binding {
namespace {

constexpr std::array<const char*, kDTypes.size()> kTypedArrayNames{
    "Uint16Array", "Uint16Array", "Float32Array", "Float64Array", "Int8Array",     "Uint8Array",
    "Int16Array",  "Uint16Array", "Int32Array",   "Uint32Array",  "BigInt64Array", "BigUint64Array",
};

// forOverwrite() skips the clearing only between these sizes. Clearing a smaller array is the
// quickest way to bring it into the cache, and a larger one gets pages that are clear already.
constexpr size_t kFewestUnclearedBytes = size_t{768} << 10;
constexpr size_t kMostUnclearedBytes = size_t{32} << 20;

Napi::FunctionReference memberFunction(Napi::Object holder, const char* name) {
  return Napi::Persistent(readFunction(holder.Get(name), name));
}

Napi::ArrayBuffer allocate(const Napi::FunctionReference& allocator, size_t bytes) {
  return allocator.Call({Napi::Value::From(allocator.Env(), bytes)})
      .As<Napi::TypedArray>()
      .ArrayBuffer();
}

// Buffer.allocUnsafeSlow, which gives each buffer an uncleared ArrayBuffer of its own. Those belong
// to Node's main realm, so the result is empty if `global` is another realm's.
Napi::FunctionReference unclearedAllocatorOf(Napi::Object global) {
  const Napi::Value buffer = global.Get("Buffer");
  if (!buffer.IsFunction()) return {};
  Napi::FunctionReference allocator = memberFunction(buffer.As<Napi::Object>(), "allocUnsafeSlow");
  if (!allocate(allocator, 1).InstanceOf(memberFunction(global, "ArrayBuffer").Value())) return {};
  return allocator;
}

// If Node can't allocate the array, this frees the devices' cached memory and tries once more.
template <class Make>
Napi::Object makeOrTrim(DType dtype, size_t length, const Make& make) {
  for (bool trimmed = false;; trimmed = true) {
    try {
      return make();
    } catch (const Napi::Error& error) {
      if (trimmed) {
        fail(ErrorCode::OutOfMemory, "Node could not make a ",
             kTypedArrayNames[static_cast<size_t>(dtype)], " of ", length, " elements (",
             error.Message(), "); work on slices");
      }
    }
    Device::trimAll();
  }
}

}  // namespace

void TypedArrays::useRealm(Napi::Object global) {
  arrayClass_ = memberFunction(global, "Array");
  allocUnsafeSlow_ = unclearedAllocatorOf(global);
  for (size_t i = 0; i < classes_.size(); ++i)
    classes_[i] = memberFunction(global, kTypedArrayNames[i]);
}

Napi::Object TypedArrays::zeroed(DType dtype, size_t length) const {
  return makeOrTrim(dtype, length,
                    [&] { return classOf(dtype).New({Napi::Value::From(env_, length)}); });
}

Napi::Object TypedArrays::forOverwrite(DType dtype, size_t length) const {
  const size_t bytes = length * bytesOf(dtype);
  noteCollectable(bytes);
  if (bytes < kFewestUnclearedBytes || bytes > kMostUnclearedBytes || allocUnsafeSlow_.IsEmpty())
    return zeroed(dtype, length);
  return makeOrTrim(dtype, length, [&] { return over(dtype, allocate(allocUnsafeSlow_, bytes)); });
}

Napi::Object TypedArrays::over(DType dtype, Napi::ArrayBuffer buffer) const {
  return classOf(dtype).New({buffer});
}

Napi::Object TypedArrays::listOf(std::span<const napi_value> values) const {
  return arrayClass_.Value().New(values.size(), values.data());
}

}  // namespace hipsort::binding
