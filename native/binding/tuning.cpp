// The planner's costs and crossovers, for `hipsort tune` and for loading what it stored.
#include <algorithm>

#include "binding/environment.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"

namespace hipsort::binding {
namespace {

backend::Tuning& tuningOf(const Napi::CallbackInfo& info) {
  backend::Tuning* tuning =
      Environment::of(info.Env()).readDevice(info[0]).device->driver().tuning();
  if (tuning == nullptr) fail(ErrorCode::InvalidArgValue, "the CPU has no costs to tune");
  return *tuning;
}

Napi::Value float64sOf(Napi::Env env, const std::vector<double>& numbers) {
  auto array = Napi::Float64Array::New(env, numbers.size());
  std::ranges::copy(numbers, array.Data());
  return array;
}

Napi::Value costs(const Napi::CallbackInfo& info) {
  return float64sOf(info.Env(), tuningOf(info).costs());
}

Napi::Value setCosts(const Napi::CallbackInfo& info) {
  backend::Tuning& tuning = tuningOf(info);
  const View given = readTypedArray(info[1], "costs", DType::Float64);
  tuning.setCosts({given.as<double>(), given.shape.length()});
  return info.Env().Undefined();
}

Napi::Value crossovers(const Napi::CallbackInfo& info) {
  Napi::Object named = Napi::Object::New(info.Env());
  for (const auto& [name, size] : tuningOf(info).crossovers()) named[name] = size;
  return named;
}

Napi::Value setCrossovers(const Napi::CallbackInfo& info) {
  if (!info[1].IsObject()) fail(ErrorCode::InvalidArgType, "crossovers must be an object");
  backend::Tuning::Sizes named;
  for (const auto& [key, size] : info[1].As<Napi::Object>()) {
    const std::string name = key.ToString();
    named[name] = readNumber(size, name);
  }
  tuningOf(info).setCrossovers(named);
  return info.Env().Undefined();
}

Napi::Value takeAskedSize(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(),
                           tuningOf(info).takeAskedSize(readString(info[1], "crossover")));
}

Napi::Value setComputeUnits(const Napi::CallbackInfo& info) {
  constexpr size_t kMostUnits = 4096;
  tuningOf(info).setComputeUnits(static_cast<unsigned>(
      checkedCount("count", readNumber(info[1], "count"), kMostUnits, "a GPU's limit")));
  return info.Env().Undefined();
}

// Takes (device, algorithm, dtype, rows, width, k).
Napi::Value costFactors(const Napi::CallbackInfo& info) {
  const auto size = [&](size_t at, std::string_view name) {
    return std::max<size_t>(
        checkedCount(name, readNumber(info[at], name), kMaxWidth, "a row's limit"), 1);
  };
  const backend::Tuning::JobShape job{size(3, "rows"), size(4, "width"),
                                      std::min(size(4, "width"), size(5, "k")),
                                      bytesOf(readDType(info[2], "dtype"))};
  return float64sOf(info.Env(), tuningOf(info).factors(job, readString(info[1], "algorithm")));
}

}  // namespace

void defineTuning(Napi::Object exports) {
  define(exports, "costs", costs);
  define(exports, "setCosts", setCosts);
  define(exports, "crossovers", crossovers);
  define(exports, "setCrossovers", setCrossovers);
  define(exports, "takeAskedSize", takeAskedSize);
  define(exports, "setComputeUnits", setComputeUnits);
  define(exports, "costFactors", costFactors);
}

}  // namespace hipsort::binding
