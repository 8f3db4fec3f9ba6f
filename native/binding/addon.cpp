#include <napi.h>

#include "binding/environment.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "common/system.h"

namespace hipsort::binding {
namespace {

Napi::Value setErrorFactory(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).errorFactory = Napi::Persistent(readFunction(info[0], "factory"));
  return info.Env().Undefined();
}

Napi::Value setRealm(const Napi::CallbackInfo& info) {
  if (!info[0].IsObject()) failType("global", "an object", info[0]);
  Environment::of(info.Env()).typedArrays.useRealm(info[0].As<Napi::Object>());
  return info.Env().Undefined();
}

Napi::Value loadLibrary(const Napi::CallbackInfo& info) {
  const std::string complaint = os::loadLibrary(readString(info[0], "file"));
  if (!complaint.empty()) fail(ErrorCode::DeviceUnavailable, complaint);
  return info.Env().Undefined();
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  os::stayLoaded();  // Our threads outlive the worker that loaded the addon.
  env.SetInstanceData(new Environment(env));
  exports.Set("name", HIPSORT_ADDON);
  define(exports, "setErrorFactory", setErrorFactory);
  define(exports, "setRealm", setRealm);
  define(exports, "loadLibrary", loadLibrary);
  defineDevices(exports);
  defineArrays(exports);
  defineBorrowing(exports);
  defineGraphs(exports);
  defineOutOfCore(exports);
  defineOperations(exports);
  defineSamplers(exports);
  defineTables(exports);
  defineTuning(exports);
  defineValidity(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(hipsort, initialise)

}  // namespace hipsort::binding
