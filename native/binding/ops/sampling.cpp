// The arguments of `sample`, of `tokenLogprobs` and of a sampler.
#include <cmath>
#include <random>

#include "binding/arguments.h"
#include "binding/exports.h"
#include "ops/operation.h"
#include "sampling/sampler.h"

namespace hipsort::binding {
namespace {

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

using RowArrays = std::array<std::optional<View>, kOptions>;

// A list comes from lib/sampling/request.ts, so reading it runs no getter.
FilterOrder readFilterOrder(Napi::Value value) {
  if (value.IsUndefined() || !value.IsArray()) {
    return orderOf(
        static_cast<Engine>(readChoice(value, "order", {"transformers", "vllm", "llama.cpp"})));
  }
  const auto list = value.As<Napi::Array>();
  std::vector<Stage> stages;
  for (uint32_t i = 0; i < list.Length(); ++i) {
    stages.push_back(static_cast<Stage>(
        readChoice(list.Get(i), "each stage of order",
                   {"topNSigma", "topK", "typicalP", "topP", "minP", "xtc", "temperature"})));
  }
  return orderOf(stages);
}

struct RequestArguments {
  Request request{.active = true};
  RowArrays arrays{};
  bool hasSeed = false;

  // With `perRow`, each Option may also have one value a row.
  RequestArguments(Arguments& call, bool perRow) {
    request.order = readFilterOrder(call.value("order", "order"));
    request.fullMass = call.choice("topPMass", {"kept", "full"}) == 1;
    for (uint8_t number = 0; number < kOptions; ++number) {
      const Option option{number};
      const std::string_view name = nameOf(option);
      const Napi::Value value = call.value(name, perRow ? "scalar" : "value");
      if (perRow) {
        arrays.at(number) =
            call.optionalArray(name, option == Option::Seed ? "rowSeeds" : "rowNumbers");
      }
      if (option == Option::Seed) {
        request.seed = readSeed(value);
        hasSeed = !value.IsUndefined() || arrays.at(number);
      } else if (const auto given = readOptional(value, name, readNumber)) {
        if (!request.set(option, *given)) failOption(option, *given);
      }
    }
  }
};

std::optional<View> readFloat64s(Arguments& call, std::string_view name, std::string_view kind) {
  const auto view = call.optionalArray(name, kind);
  if (view) requireDType(*view, DType::Float64);
  return view;
}

std::span<const double> readList(Arguments& call, std::string_view name, std::string_view kind) {
  const auto view = readFloat64s(call, name, kind);
  return view ? std::span(view->as<double>(), view->shape.length()) : std::span<double>();
}

bool isRecorded(const Call& call) { return call.resident() && call.device()->recording; }

std::shared_ptr<Sampler> readSampler(Arguments& call) {
  const double handle = call.number("sampler");
  if (call.listing()) return nullptr;
  return call.environment().samplers.get(handle, "the sampler");
}

const std::shared_ptr<Stream>& streamToChange(const Call& call, const Sampler& sampler,
                                              std::string_view what) {
  const OpenDevice& open = call.environment().opened(sampler.device());
  open.requireNotRecording(what);
  return open.defaultStream;
}

BiasOptions readStepBias(Arguments& call) {
  return {readFloat64s(call, "bias", "rowBiases"), readFloat64s(call, "bias", "rowBiasEnds")};
}

LogprobOptions readLogprobs(Arguments& call, const LogprobRequest& fallback) {
  return {call.boolean("logprobs", fallback.drawn),
          call.optionalNumber("topLogprobs").value_or(fallback.top),
          call.choice("logprobsOf", {"raw", "processed"}) == 1};
}

struct DrawArguments {
  Arguments& call;
  View logits = call.first("logits");
  DrawOutputs outputs{call.output("out.tokens"), call.output("out.logprobs"),
                      call.output("out.top.tokens"), call.output("out.top.logprobs")};
  std::optional<double> width = call.optionalNumber("width");
  std::optional<View> mask = call.optionalArray("mask");

  DrawCall start(Positions positions) const {
    return {logits, positions, width, mask, outputs, call};
  }
};

struct SampleArguments {
  Arguments& call;
  DrawArguments shared{call};
  RequestArguments given{call, true};
  BiasOptions bias = readStepBias(call);
  LogprobOptions logprobs = readLogprobs(call, {});

  void run() const {
    DrawCall draw = shared.start(Positions::Last);
    draw.readBias(bias);
    const bool reseed = !given.hasSeed && isRecorded(call);
    const SampleCall held(draw, {given.request, given.arrays, logprobs, reseed}, call);
    if (const auto operation = draw.finish()) call.run(*operation);
  }
};

// Unlike `array`, it may be on the host while the logits are resident.
View readTokenIds(Arguments& call, std::string_view name) {
  const auto view = call.optionalArray(name, "tokenIds");
  if (!view && !call.listing()) fail(ErrorCode::InvalidArgType, name, " must be an array");
  return view.value_or(View{});
}

struct TokenLogprobsCall {
  Arguments& call;
  View logits = call.first("logits");
  View tokens = readTokenIds(call, "tokens");
  Output out = call.output("out");
  std::optional<double> width = call.optionalNumber("width");

  void run() const {
    if (const auto operation = tokenLogprobsOf(logits, tokens, width, out, call)) {
      call.run(*operation);
    }
  }
};

// What `next` and `verify` share.
struct StepArguments {
  Arguments& call;
  DrawArguments shared{call};
  std::shared_ptr<Sampler> sampler = readSampler(call);
  // Not "integers": a slot that fits no int32 must stop the step, and not only fail its result.
  std::optional<View> slots = call.optionalArray("slots", "slots");

  DrawCall start(Positions positions) const {
    const OpenDevice* open = call.device();
    if (open != nullptr ? open->device != &sampler->device()
                        : !sampler->device().sharesHostMemory()) {
      fail(ErrorCode::InvalidArgValue, "logits are not on the sampler's device");
    }
    return shared.start(positions);
  }

  void run(DrawCall& draw) const {
    const bool recorded = isRecorded(call);
    auto shareErrors = [own = sampler.get(), touched = sampler->describe(draw, slots, recorded)](
                           DeferredErrors& errors) { own->shareErrors(touched, errors); };
    if (!call.resident()) {
      sampler->state().waitUntilIdle();
      DeferredErrors errors;
      shareErrors(errors);
      throwDeferredErrors(errors);
    }
    call.update(sampler->state(), sampler, std::move(shareErrors));
    if (recorded)
      call.reviseWith([own = sampler.get()] { return own->neededSoFar().kindsOfWork(); });
    if (const auto operation = draw.finish()) call.run(*operation);
  }
};

struct NextCall {
  Arguments& call;
  StepArguments step{call};
  BiasOptions bias = readStepBias(call);

  void run() const {
    DrawCall draw = step.start(Positions::Last);
    draw.readBias(bias);
    step.run(draw);
  }
};

struct VerifyCall {
  Arguments& call;
  StepArguments step{call};
  View drafts = readTokenIds(call, "drafts");
  Output counts = call.output("out.counts");

  void run() const {
    DrawCall draw = step.start(Positions::All);
    draw.readDrafts(drafts);
    draw.operation.counts = call.make(counts, DType::Int32, Shape(draw.sequences())).as<int32_t>();
    step.run(draw);
  }
};

struct SetSlotCall {
  Arguments& call;
  std::shared_ptr<Sampler> sampler = readSampler(call);
  double slot = call.number("slot");
  SlotOptions options{
      RequestArguments(call, false).request,
      readList(call, "bias", "bias"),
      readList(call, "prompt", "numbers"),
      readList(call, "output", "numbers"),
      {call.optionalNumber("repetitionPenalty"), call.optionalNumber("frequencyPenalty"),
       call.optionalNumber("presencePenalty"), call.optionalNumber("penaltyWindow"),
       call.boolean("penalizePrompt", false)},
      {call.optionalNumber("dry.multiplier"), call.optionalNumber("dry.base"),
       call.optionalNumber("dry.allowedLength"), call.optionalNumber("dry.window"),
       readList(call, "dry.breakers", "breakers")},
      readLogprobs(call, sampler ? sampler->logprobs() : LogprobRequest{})};

  void run() const { sampler->set(slot, options, streamToChange(call, *sampler, "sampler.set()")); }
};

struct ReleaseSlotCall {
  Arguments& call;
  std::shared_ptr<Sampler> sampler = readSampler(call);
  double slot = call.number("slot");

  void run() const { sampler->release(slot, streamToChange(call, *sampler, "sampler.release()")); }
};

const Export kSample =
    exported<SampleArguments, Nulls::Refused, Copies::OptionsAndOutputs>("sample");
const Export kNext = exported<NextCall, Nulls::Refused, Copies::OptionsAndOutputs>("next");
const Export kVerify = exported<VerifyCall, Nulls::Refused, Copies::OptionsAndOutputs>("verify");
const Export kTokenLogprobs = exported<TokenLogprobsCall>("tokenLogprobs");
const Export kSetSlot = exported<SetSlotCall>("setSlot");
const Export kReleaseSlot = exported<ReleaseSlotCall>("releaseSlot");

Napi::Value createSampler(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const OpenDevice& open = environment.readDevice(info[0]);
  const SamplerOptions options{readNumber(info[1], "vocab"),
                               readNumber(info[2], "slots"),
                               {readBoolean(info[3], "logprobs", false),
                                readOptional(info[4], "topLogprobs", readNumber).value_or(0)}};
  return Napi::Number::New(info.Env(), environment.samplers.add(std::make_shared<Sampler>(
                                           *open.device, open.defaultStream, options)));
}

Napi::Value releaseSampler(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).samplers.remove(readNumber(info[0], "sampler"));
  return info.Env().Undefined();
}

}  // namespace

void defineSamplers(Napi::Object exports) {
  define(exports, "createSampler", createSampler);
  define(exports, "releaseSampler", releaseSampler);
}

}  // namespace hipsort::binding
