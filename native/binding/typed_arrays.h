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
  explicit TypedArrays(Napi::Env env) : env_(env) { useRealm(env.Global()); }
  void useRealm(Napi::Object global);

  Napi::Object zeroed(DType dtype, size_t length) const;
  // It may hold old bytes of the process, so write every element before JavaScript gets it.
  Napi::Object forOverwrite(DType dtype, size_t length) const;
  Napi::Object over(DType dtype, Napi::ArrayBuffer buffer) const;
  // An Array of two or more values. One call is quicker than setting each.
  Napi::Object listOf(std::span<const napi_value> values) const;

 private:
  Napi::Function classOf(DType dtype) const { return classes_[static_cast<size_t>(dtype)].Value(); }

  Napi::Env env_;
  std::array<Napi::FunctionReference, kDTypes.size()> classes_;
  Napi::FunctionReference arrayClass_;
  Napi::FunctionReference allocUnsafeSlow_;  // Empty if its buffers belong to another realm.
};

}  // namespace hipsort::binding
