// Reads the arguments of `sample` and of a sampler.
#include <cmath>
#include <random>

#include "binding/call.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "ops/sampling/sampler.h"

namespace hipsort::binding {
namespace {

// A draw's own arguments. A request's follow them.
enum DrawArgument : uint8_t { kThirdOut, kFourthOut, kWidth, kMask };
constexpr size_t kDrawArguments = 4;
// A request's arguments: each Option, and then these.
enum RequestArgument : uint8_t { kOrder = kOptions, kTopPMass, kBias };
constexpr size_t kRequestArguments = kOptions + 3;

uint64_t readSeed(Napi::Value value) {
  thread_local std::mt19937_64 random(uint64_t{std::random_device{}()} << 32 |
                                      std::random_device{}());
  if (value.IsUndefined()) return random();
  bool lossless = false;
  if (value.IsBigInt()) return value.As<Napi::BigInt>().Uint64Value(&lossless);
  const double number = readNumber(value, "seed");
  if (!std::isfinite(number) || number != std::floor(number)) failOption(Option::Seed, number);
  const auto magnitude = static_cast<uint64_t>(std::fmod(std::abs(number), 0x1p64));
  return number < 0 ? -magnitude : magnitude;
}

// Skips the options that have a bit in `columns`.
Request readRequest(const Napi::CallbackInfo& info, size_t first, unsigned rowOptions) {
  Request request{.active = true};
  for (unsigned number = 0; number < kOptions; ++number) {
    const auto option = static_cast<Option>(number);
    const Napi::Value value = info[first + number];
    if ((rowOptions >> number & 1) != 0) continue;
    if (option == Option::Seed) {
      request.seed = readSeed(value);
    } else if (const auto given = readOptional(value, nameOf(option), readNumber)) {
      if (!request.set(option, *given)) failOption(option, *given);
    }
  }
  request.order = static_cast<FilterOrder>(
      readChoice(info[first + kOrder], "order", {"transformers", "vllm", "llama.cpp"}));
  request.fullMass = readChoice(info[first + kTopPMass], "topPMass", {"kept", "full"}) == 1;
  return request;
}

View readNumbers(Napi::Value value, std::string_view name) {
  return readTypedArray(value, name, DType::Float64);
}

std::span<const double> readList(Napi::Value value, std::string_view name) {
  const auto view = readOptional(value, name, readNumbers);
  return view ? std::span(view->as<double>(), view->shape.length()) : std::span<double>();
}

LogprobOptions readReport(Napi::Value logprobs, Napi::Value topLogprobs) {
  return {readBoolean(logprobs, "logprobs", false),
          readOptional(topLogprobs, "topLogprobs", readNumber).value_or(0)};
}

DrawCall readDraw(const Napi::CallbackInfo& info, Call& call) {
  call.bringOutput(2, own(info, kThirdOut));
  call.bringOutput(3, own(info, kFourthOut));
  return {call.x(), readOptional(own(info, kWidth), "width", readNumber),
          call.parameter(own(info, kMask), "mask"), call};
}

// After the request come the bias's ends, logprobs, topLogprobs, and a bit for each option that is
// an array: a handle could not be told from a number.
Napi::Value sample(const Napi::CallbackInfo& info) {
  constexpr size_t kRest = kDrawArguments + kRequestArguments;
  Call call(info, "logits");
  DrawCall draw = readDraw(info, call);
  const auto rowOptions = static_cast<unsigned>(checkedCount(
      "columns", readNumber(own(info, kRest + 3), "columns"), (1U << kOptions) - 1, "all options"));
  SampleOptions options{readRequest(info, kOwnArguments + kDrawArguments, rowOptions),
                        {},
                        readOptional(own(info, kDrawArguments + kBias), "bias", readNumbers),
                        readOptional(own(info, kRest), "bias", readNumbers)};
  for (unsigned number = 0; number < kOptions; ++number) {
    if ((rowOptions >> number & 1) == 0) continue;
    options.rowOptions.at(number) =
        call.parameter(own(info, kDrawArguments + number), nameOf(static_cast<Option>(number)));
  }
  const SampleCall held(draw, options, readReport(own(info, kRest + 1), own(info, kRest + 2)),
                        call);
  return call.run(draw.finish());
}

Napi::Value createSampler(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const OpenDevice& open = environment.readDevice(info[0]);
  const SamplerOptions options{readNumber(info[1], "vocab"), readNumber(info[2], "slots"),
                               readReport(info[3], info[4])};
  return Napi::Number::New(info.Env(), environment.samplers.add(std::make_shared<Sampler>(
                                           *open.device, open.defaultStream, options)));
}

const std::shared_ptr<Sampler>& readSampler(Napi::Value handle) {
  return Environment::of(handle.Env()).samplers.get(readNumber(handle, "sampler"), "the sampler");
}

const std::shared_ptr<Stream>& streamToChange(Napi::Env env, const Sampler& sampler,
                                              std::string_view what) {
  const OpenDevice& open = Environment::of(env).opened(sampler.device());
  open.requireNotRecording(what);
  return open.defaultStream;
}

float readPenalty(Napi::Value value, std::string_view name, bool multiplies) {
  const double given = readOptional(value, name, readNumber).value_or(multiplies ? 1 : 0);
  const auto penalty = static_cast<float>(given);
  if (!std::isfinite(penalty) || (multiplies && penalty <= 0)) {
    fail(ErrorCode::OutOfRange, name, " must be a finite float32", multiplies ? " above 0" : "",
         ", but got ", numberText(given));
  }
  return penalty;
}

// (sampler, slot, the request, prompt, output, and the three penalties)
Napi::Value setSlot(const Napi::CallbackInfo& info) {
  constexpr size_t kRequest = 2;
  constexpr size_t kRest = kRequest + kRequestArguments;
  Sampler& sampler = *readSampler(info[0]);
  SlotOptions options{readRequest(info, kRequest, 0), readList(info[kRequest + kBias], "bias"),
                      readList(info[kRest], "prompt"), readList(info[kRest + 1], "output")};
  options.request.repetitionPenalty = readPenalty(info[kRest + 2], "repetitionPenalty", true);
  options.request.frequencyPenalty = readPenalty(info[kRest + 3], "frequencyPenalty", false);
  options.request.presencePenalty = readPenalty(info[kRest + 4], "presencePenalty", false);
  sampler.set(readNumber(info[1], "slot"), options,
              streamToChange(info.Env(), sampler, "sampler.set()"));
  return info.Env().Undefined();
}

Napi::Value releaseSlot(const Napi::CallbackInfo& info) {
  Sampler& sampler = *readSampler(info[0]);
  sampler.release(readNumber(info[1], "slot"),
                  streamToChange(info.Env(), sampler, "sampler.release()"));
  return info.Env().Undefined();
}

// After the draw's arguments come the sampler and the slots.
Napi::Value next(const Napi::CallbackInfo& info) {
  Call call(info, "logits");
  const std::shared_ptr<Sampler>& sampler = readSampler(own(info, kDrawArguments));
  const OpenDevice* open = call.device();
  if (open != nullptr ? open->device != &sampler->device()
                      : !sampler->device().sharesHostMemory()) {
    fail(ErrorCode::InvalidArgValue, "logits are not on the sampler's device");
  }
  DrawCall draw = readDraw(info, call);
  std::vector<int32_t> hostSlots;
  sampler->describe(draw, call.parameter(own(info, kDrawArguments + 1), "slots"), hostSlots,
                    open != nullptr && open->recording, call);
  if (open == nullptr) sampler->state().waitUntilIdle();
  call.update(sampler->state(), sampler);
  return call.run(draw.finish());
}

Napi::Value releaseSampler(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).samplers.remove(readNumber(info[0], "sampler"));
  return info.Env().Undefined();
}

}  // namespace

void defineSampling(Napi::Object exports) {
  define(exports, "sample", sample);
  define(exports, "createSampler", createSampler);
  define(exports, "setSlot", setSlot);
  define(exports, "releaseSlot", releaseSlot);
  define(exports, "next", next);
  define(exports, "releaseSampler", releaseSampler);
}

}  // namespace hipsort::binding
