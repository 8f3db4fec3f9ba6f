// Sampling, on logits that leave one token to draw.
#include "gpu/self_test/cases.h"
#include "sampling/planner.h"

namespace hipsort::gpu {
namespace {

constexpr int32_t kPeak = 5;

Sample peakedRow(Trial& trial, uint32_t width) {
  const auto logits = tabulate<float>(width, [](uint32_t i) { return i == kPeak ? 0 : -100; });
  Sample op{};
  op.logits = Logits::of({trial.given(logits), DType::Float32, 1, width, width});
  op.error = trial.zeros<ErrorWord>();
  return op;
}

void tryDraw(Trial& trial, uint32_t width, Option option, double value) {
  Sample op = peakedRow(trial, width);
  Request& request = op.requests.shared;
  for (uint8_t stage = 0; stage < kStages; ++stage) request.order.append(Stage{stage});
  request.active = request.set(option, value);
  SamplingPlanner planner(width);
  planner.add(request);
  op.plan = planner.result();
  op.tokens = trial.expected<int32_t>({kPeak});
  trial.check("sample", op);
}

}  // namespace

void trySampling(Trial& trial) {
  constexpr uint32_t kNarrow = 16;
  constexpr uint32_t kWide = 14000;
  tryDraw(trial, kNarrow, Option::TopK, 4);
  tryDraw(trial, kWide, Option::TopK, 4);
  tryDraw(trial, kWide, Option::TopK, 1000);  // More than a shortlist holds.
  tryDraw(trial, kWide, Option::TopNSigma, 1);
  for (const uint32_t width : {kNarrow, kWide}) {
    Sample op = peakedRow(trial, width);
    op.requests.shared = {.active = true, .logprobs = {.drawn = true}};
    op.scored = {trial.given<int32_t>({0}), DType::Int32};
    op.logprobs.ofDrawn = trial.expected<float>({-100});
    trial.check("tokenLogprobs", op);
  }
}

}  // namespace hipsort::gpu
