// Makes typed arrays with JavaScript's own constructors, which throw where Node-API's would end the
// process.
#pragma once

#include <napi.h>

#include <array>
#include <span>

#include "common/dtype.h"

namespace hipsort::binding {

class TypedArrays {
 public:
  // V8 keeps an array up to this size on its own heap, unless its address is asked for. That makes
  // it several times cheaper, so such a result is computed elsewhere and given to copyOf().
  static constexpr size_t kMostCopiedBytes = 64;

  explicit TypedArrays(Napi::Env env) : env_(env) { useRealm(env.Global()); }
  void useRealm(Napi::Object global);

  Napi::Object zeroed(DType dtype, size_t length) const;
  // It may hold old bytes of the process, so write every element before JavaScript gets it.
  Napi::Object forOverwrite(DType dtype, size_t length) const;
  // It reads kMostCopiedBytes from `data` whatever the length, and the result must fit in those.
  Napi::Value copyOf(DType dtype, const void* data, size_t length) const;
  Napi::Object over(DType dtype, Napi::ArrayBuffer buffer) const;
  // An Array of two or more values. One call is quicker than setting each.
  Napi::Object listOf(std::span<const napi_value> values) const;

 private:
  struct Class {
    Napi::FunctionReference constructor;
    Napi::ObjectReference staging;  // A view of `staging_`.
  };

  const Class& classOf(DType dtype) const { return classes_[static_cast<size_t>(dtype)]; }

  Napi::Env env_;
  std::array<Class, kDTypes.size()> classes_;
  Napi::FunctionReference arrayClass_;
  Napi::FunctionReference allocUnsafeSlow_;  // Empty if its buffers belong to another realm.
  Napi::FunctionReference slice_;
  void* staging_ = nullptr;
};

}  // namespace hipsort::binding
