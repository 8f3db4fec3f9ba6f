// Gives controls.ts the state of state.h.
#include <napi.h>

#include <cstring>

#include "simulator/controls/state.h"

namespace {

using simulator::controls;

void arm(const Napi::CallbackInfo& call) {
  controls().last = 0;
  controls().counted = 0;
  controls().onlyAllocations = call[0].ToBoolean();
  controls().sticky = call[1].ToBoolean();
  controls().first = call[2].ToNumber().Int64Value();
  controls().last = call[3].ToNumber().Int64Value();
}

Napi::Value read(const Napi::CallbackInfo& call) {
  Napi::Object state = Napi::Object::New(call.Env());
  state["counted"] = controls().counted.load();
  state["allocations"] = controls().allocations.load();
  state["streams"] = controls().streams.load();
  state["events"] = controls().events.load();
  state["graphs"] = controls().graphs.load();
  return state;
}

// Says whether the last hold was still on.
Napi::Value hold(const Napi::CallbackInfo& call) {
  const bool wasHeld = controls().held();
  controls().heldUntil =
      std::chrono::steady_clock::now() + std::chrono::seconds(call[0].ToNumber().Int64Value());
  return Napi::Boolean::New(call.Env(), wasHeld);
}

Napi::Value lend(const Napi::CallbackInfo& call) {
  bool lossless = false;
  const auto action = static_cast<simulator::Lender>(call[0].ToNumber().Int32Value());
  return Napi::BigInt::New(
      call.Env(), controls().lend(action, call[1].As<Napi::BigInt>().Uint64Value(&lossless)));
}

// The simulated GPU's memory is the host's.
void overwrite(const Napi::CallbackInfo& call) {
  bool lossless = false;
  const uint64_t pointer = call[0].As<Napi::BigInt>().Uint64Value(&lossless);
  const auto values = call[1].As<Napi::Float32Array>();
  std::memcpy(reinterpret_cast<void*>(pointer), values.Data(), values.ByteLength());
}

Napi::Value takeLaunches(const Napi::CallbackInfo& call) {
  Napi::Array list = Napi::Array::New(call.Env());
  const std::lock_guard lock(controls().launchesMutex);
  for (const std::string& launch : controls().launches) list[list.Length()] = launch;
  controls().launches.clear();
  return list;
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  exports["arm"] = Napi::Function::New(env, arm);
  exports["hold"] = Napi::Function::New(env, hold);
  exports["lend"] = Napi::Function::New(env, lend);
  exports["overwrite"] = Napi::Function::New(env, overwrite);
  exports["read"] = Napi::Function::New(env, read);
  exports["takeLaunches"] = Napi::Function::New(env, takeLaunches);
  exports["saveCoverage"] =
      Napi::Function::New(env, [](const Napi::CallbackInfo&) { controls().saveCoverage(); });
  return exports;
}

}  // namespace

NODE_API_MODULE(controls, initialise)
