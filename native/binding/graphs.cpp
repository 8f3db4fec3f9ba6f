// Exports that record and launch graphs.
#include "binding/environment.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/recording.h"
#include "binding/values.h"

namespace hipsort::binding {
namespace {

// Calls only collect their steps meanwhile. The runtime captures them after the last JavaScript has
// run, so no finalizer can interrupt it.
Napi::Value record(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  OpenDevice& open = environment.readDevice(info[0]);
  const Napi::Function calls = readFunction(info[1], "fn");
  open.requireNotRecording("record()");
  const auto graph = open.recording = std::make_shared<Recording>(*open.device);
  {
    const auto stop = [](OpenDevice* device) { device->recording.reset(); };
    const std::unique_ptr<OpenDevice, decltype(stop)> recording(&open, stop);
    calls.Call({});
  }
  graph->finish(*open.defaultStream);
  return Napi::Number::New(info.Env(), environment.graphs.add(graph));
}

Napi::Value launch(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Recording& graph = *environment.graphs.get(readNumber(info[0], "graph"), "the graph");
  environment.opened(graph.device()).requireNotRecording("launch()");
  graph.launch(environment.readStreamForWork(info[1], graph.device()));
  return info.Env().Undefined();
}

Napi::Value releaseGraph(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).graphs.remove(readNumber(info[0], "graph"));
  return info.Env().Undefined();
}

// For calls that return a promise, which would otherwise only reject after record() has returned.
Napi::Value requireNotRecording(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).readDevice(info[0]).requireNotRecording(readString(info[1], "what"));
  return info.Env().Undefined();
}

}  // namespace

void defineGraphs(Napi::Object exports) {
  define(exports, "record", record);
  define(exports, "launch", launch);
  define(exports, "releaseGraph", releaseGraph);
  define(exports, "requireNotRecording", requireNotRecording);
}

}  // namespace hipsort::binding
