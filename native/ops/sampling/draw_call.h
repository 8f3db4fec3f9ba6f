// Makes the operations of a decode loop, or refuses them before anything changes.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ops/call_site.h"
#include "ops/topk.h"

namespace hipsort {

std::optional<Operation> makePrefixTopK(const View& x, const View& lengths,
                                        const TopKOptions& options, CallSite& site);

// `pairs` holds each token and then its added logit, as float64.
std::vector<Bias> checkedBias(std::span<const double> pairs, size_t width);

struct LogprobOptions {
  bool logprobs = false;
  double topLogprobs = 0;
};

// The part of a draw that `sample` and a sampler share. The rest of `operation` is the caller's.
class DrawCall {
 public:
  DrawCall(const View& logits, std::optional<double> width, const std::optional<View>& mask,
           CallSite& site);

  size_t rows() const { return operation.logits.rows.count; }
  uint32_t width() const { return operation.logits.width(); }
  // Checks an option's array, and keeps the outputs off it.
  void addInput(const View& view);
  void makeOutputs(const LogprobOptions& options);
  // Call it last, with the demand set.
  std::optional<Operation> finish();

  Sample operation;

 private:
  View output(std::string_view name, DType dtype, const Shape& shape);

  CallSite& site_;
  std::optional<View> mask_;
  std::vector<View> used_;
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
