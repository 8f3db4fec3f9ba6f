// Makes a Sample, or refuses it before anything changes.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ops/call_site.h"
#include "ops/sampling/sample.h"

namespace hipsort {

// `pairs` holds each token and then its added logit, as float64.
std::vector<Bias> checkedBias(std::span<const double> pairs, size_t width);

struct LogprobOptions {
  bool logprobs = false;
  double topLogprobs = 0;
};

struct DrawOutputs {
  Output tokens;
  Output logprobs;
  Output topTokens;
  Output topLogprobs;
};

// The part of a draw that `sample` and a sampler share. The rest of `operation` is the caller's.
class DrawCall {
 public:
  DrawCall(const View& logits, std::optional<double> width, const std::optional<View>& mask,
           const DrawOutputs& outputs, CallSite& site);

  size_t rows() const { return operation.logits.rows.count; }
  uint32_t width() const { return operation.logits.width(); }
  void makeOutputs(const LogprobOptions& options);
  // Call it last, with the plan set. With no rows, there is nothing to do.
  std::optional<Sample> finish();

  Sample operation;

 private:
  CallSite& site_;
  std::optional<View> mask_;
  DrawOutputs outputs_;
};

struct SampleOptions {
  Request shared;
  std::array<std::optional<View>, kOptions> rowOptions;
  std::optional<View> bias;      // Pairs, as checkedBias takes them.
  std::optional<View> biasEnds;  // With a bias for each row: where each ends, as float64.
};

// It holds host memory that the operation may point to.
class SampleCall {
 public:
  SampleCall(DrawCall& draw, const SampleOptions& options, const LogprobOptions& report,
             CallSite& site);

 private:
  void readRowOption(Option option, const View& view);
  void readBias(const SampleOptions& options);
  std::span<Request> table();

  DrawCall& draw_;
  std::vector<Bias> bias_;
  std::vector<Request> table_;
};

}  // namespace hipsort
