// Exports for devices, their memory and their streams.
#include <cmath>

#include "binding/environment.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "common/thread_pool.h"
#include "ops/operation.h"
#include "runtime/timing.h"

namespace hipsort::binding {
namespace {

OpenDevice& deviceOf(const Napi::CallbackInfo& info) {
  return Environment::of(info.Env()).readDevice(info[0]);
}

// With nothing queued, a wait would otherwise not notice that the device is lost.
const OpenDevice& deviceToAwait(const Napi::CallbackInfo& info) {
  const OpenDevice& open = deviceOf(info);
  open.requireNotRecording("a wait");
  open.device->driver().requireAlive();
  return open;
}

std::shared_ptr<Stream> streamToAwait(const Napi::CallbackInfo& info) {
  return Environment::of(info.Env()).readStream(info[1], *deviceToAwait(info).device);
}

Napi::Value survey(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const backend::Survey& found = backendSurvey();
  Napi::Array devices = Napi::Array::New(env);
  for (const backend::DeviceInfo& device : found.devices) {
    Napi::Object entry = Napi::Object::New(env);
    entry["name"] = device.name;
    entry["arch"] = device.arch;
    entry["memoryBytes"] = static_cast<double>(device.memoryBytes);
    entry["integrated"] = device.integrated;
    entry["problem"] = device.problem;
    devices[devices.Length()] = entry;
  }
  Napi::Object versions = Napi::Object::New(env);
  for (const auto& [name, version] : found.versions) versions[name] = version;
  Napi::Object result = Napi::Object::New(env);
  result["devices"] = devices;
  result["problem"] = found.problem;
  result["versions"] = versions;
  return result;
}

Napi::Value open(const Napi::CallbackInfo& info) {
  deviceOf(info);
  return info.Env().Undefined();
}

Napi::Value memory(const Napi::CallbackInfo& info) {
  Device& device = *deviceOf(info).device;
  const MemoryUse use = device.memory().use();
  const MemoryUse pinned = device.pinnedMemory().use();
  Napi::Object result = Napi::Object::New(info.Env());
  result["liveBytes"] = static_cast<double>(use.liveBytes);
  result["cachedBytes"] = static_cast<double>(use.cachedBytes);
  result["peakBytes"] = static_cast<double>(use.peakBytes);
  result["limitBytes"] = static_cast<double>(use.limitBytes);
  result["pinnedBytes"] = static_cast<double>(pinned.liveBytes + pinned.cachedBytes);
  return result;
}

Napi::Value trim(const Napi::CallbackInfo& info) {
  deviceOf(info).device->trim();
  return info.Env().Undefined();
}

Napi::Value setMemoryLimit(const Napi::CallbackInfo& info) {
  Device& device = *deviceOf(info).device;
  const double bytes = readNumber(info[1], "bytes");
  const size_t limit = bytes == INFINITY
                           ? device.capacityBytes()
                           : checkedCount("bytes", bytes, Shape::kMaxLength, "or Infinity");
  device.memory().setLimit(std::min(limit, device.capacityBytes()));
  return info.Env().Undefined();
}

Napi::Value createStream(const Napi::CallbackInfo& info) {
  OpenDevice& open = deviceOf(info);
  return Environment::of(info.Env()).addStream(info.Env(), open, open.device->createStream());
}

Napi::Value releaseStream(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).streams.remove(readNumber(info[0], "stream"));
  return info.Env().Undefined();
}

// Resolves to a function that throws the errors of results in host buffers, if there may be any.
// The caller runs it unless it has given up waiting, so that an aborted wait loses no error.
Napi::Value afterJobs(Napi::Env env, const OpenDevice& open, const std::vector<Job>& jobs) {
  Promises::Result result;
  if (!open.viewErrors->empty()) {
    const auto report = [errors = open.viewErrors, jobs](const Napi::CallbackInfo& info) {
      try {
        errors->report(jobs);
      } catch (...) {
        throw toJavaScript(info.Env(), std::current_exception());
      }
    };
    result.value = Napi::Persistent(Napi::Function::New(env, report).As<Napi::Object>());
  }
  return Environment::of(env).promises.after(env, jobs, std::move(result));
}

// A disposed stream counts too: it lives on while its jobs use memory.
Napi::Value synchronize(const Napi::CallbackInfo& info) {
  const OpenDevice& open = deviceToAwait(info);
  std::vector<Job> jobs{{open.defaultStream, open.defaultStream->latest()}};
  for (const auto& weak : open.otherStreams) {
    if (const auto other = weak.lock()) jobs.push_back({other, other->latest()});
  }
  return afterJobs(info.Env(), open, jobs);
}

Napi::Value drain(const Napi::CallbackInfo& info) {
  const std::shared_ptr<Stream> stream = streamToAwait(info);
  return afterJobs(info.Env(), deviceOf(info), {{stream, stream->latest()}});
}

Napi::Value ready(const Napi::CallbackInfo& info) {
  const std::shared_ptr<Stream> stream = streamToAwait(info);
  return Environment::of(info.Env()).promises.after(info.Env(), {{stream, stream->makeRoom()}});
}

Napi::Value startPolling(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).promises.startPolling();
  return info.Env().Undefined();
}

Napi::Value poll(const Napi::CallbackInfo& info) {
  const bool last = readBoolean(info[0], "last", true);
  return Napi::Boolean::New(info.Env(),
                            Environment::of(info.Env()).promises.poll(info.Env(), last));
}

// A step that empties the device's caches by reading `filler`. Its last word is the sink.
Step evictionStep(Device& device, const Array& filler) {
  const size_t length = filler.shape.length();
  if (filler.device != &device || filler.dtype != DType::Uint32 || length < 2 ||
      length > kMaxWidth) {
    fail(ErrorCode::InvalidArgValue, "filler must be a row of uint32 on the timed device");
  }
  auto* const words = reinterpret_cast<uint32_t*>(filler.span().data());
  const ReadOnce read{{words, DType::Uint32, 1, length - 1, length - 1}, words + length - 1};
  Step step;
  step.task = device.driver().prepare(read, {});
  step.access.writes.push_back(filler.span());
  return step;
}

Napi::Value timeOnce(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Device& device = *deviceOf(info).device;
  const Napi::Function work = readFunction(info[3], "fn");
  deviceOf(info).requireNotRecording("time()");
  const auto stream = environment.readStreamForWork(info[1], device);
  const auto evict = [&] {
    if (info[2].IsUndefined()) return;
    device.run(stream, evictionStep(device, environment.readArray(info[2], "filler")));
  };
  return Napi::Number::New(info.Env(), timeJobs(*stream, evict, [&] { work.Call({}); }));
}

Napi::Value forceAlgorithm(const Napi::CallbackInfo& info) {
  deviceOf(info).forcedAlgorithm = readString(info[1], "algorithm");
  return info.Env().Undefined();
}

Napi::Value setThreads(const Napi::CallbackInfo& info) {
  const double count = readNumber(info[0], "n");
  if (count != std::floor(count) || count < 1 || count > kMaxThreads) {
    fail(ErrorCode::OutOfRange, "n must be an integer from 1 to ", kMaxThreads, ", but got ",
         numberText(count));
  }
  setThreadCount(static_cast<size_t>(count));
  return info.Env().Undefined();
}

}  // namespace

void defineDevices(Napi::Object exports) {
  define(exports, "survey", survey);
  define(exports, "open", open);
  define(exports, "memory", memory);
  define(exports, "trim", trim);
  define(exports, "setMemoryLimit", setMemoryLimit);
  define(exports, "createStream", createStream);
  define(exports, "releaseStream", releaseStream);
  define(exports, "synchronize", synchronize);
  define(exports, "drain", drain);
  define(exports, "ready", ready);
  define(exports, "startPolling", startPolling);
  define(exports, "poll", poll);
  define(exports, "timeOnce", timeOnce);
  define(exports, "forceAlgorithm", forceAlgorithm);
  define(exports, "setThreads", setThreads);
  define(exports, "threads", [](const Napi::CallbackInfo& info) {
    return Napi::Value::From(info.Env(), threadCount());
  });
}

}  // namespace hipsort::binding
