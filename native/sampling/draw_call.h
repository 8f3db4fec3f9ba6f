// Makes a Sample, or refuses it before anything changes.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ops/call_site.h"
#include "sampling/sample.h"

namespace hipsort {

// `pairs` holds each token and then its added logit, as float64.
std::vector<Bias> checkedBias(std::span<const double> pairs, size_t width);

// Refuses an array whose elements can't be tokens or slots.
Numbers indicesOf(const View& view);

struct LogprobOptions {
  bool logprobs = false;
  double topLogprobs = 0;
  bool processed = false;

  LogprobRequest checked(size_t most, std::string_view mostIs) const;
};

struct BiasOptions {
  std::optional<View> pairs;  // As checkedBias takes them.
  std::optional<View> ends;   // With a bias for each row: where each ends, as float64.
};

struct DrawOutputs {
  Output tokens;
  Output logprobs;
  Output topTokens;
  Output topLogprobs;
};

// Which rows of logits of shape [batch, positions, vocab] a call reads.
enum class Positions : uint8_t { Last, All };

// The part of a draw that `sample` and a sampler share. The rest of `operation` is the caller's.
// It holds host memory that the operation may point to.
class DrawCall {
 public:
  DrawCall(const View& logits, Positions positions, std::optional<double> width,
           const std::optional<View>& mask, const DrawOutputs& outputs, CallSite& site);

  size_t sequences() const { return shape_[0]; }
  uint32_t width() const { return operation.logits.width(); }
  void readBias(const BiasOptions& options);
  void readDrafts(const View& drafts);
  // Where the operation can read these numbers, which must be int32s.
  const int32_t* snapshotSlots(std::vector<int32_t> slots);
  void makeOutputs(const LogprobRequest& most);
  // Call it last, with the plan set. With no rows, there is nothing to do.
  std::optional<Sample> finish();

  Sample operation;

 private:
  template <class T>
  const T* snapshot(const std::vector<T>& values) const;

  CallSite& site_;
  Shape shape_;  // Of the tokens.
  std::optional<View> mask_;
  DrawOutputs outputs_;
  std::vector<Bias> bias_;
  std::vector<uint32_t> biasEnds_;
  std::vector<int32_t> drafts_;
  std::vector<int32_t> slots_;
};

struct SampleOptions {
  Request shared;
  std::array<std::optional<View>, kOptions> rowOptions;
  LogprobOptions logprobs;
  bool reseed;  // As in Requests.
};

// It holds host memory that the operation may point to.
class SampleCall {
 public:
  SampleCall(DrawCall& draw, const SampleOptions& options, CallSite& site);

 private:
  void fillTable();
  void readRowOption(Option option, const View& view);

  DrawCall& draw_;
  std::vector<Request> table_;
};

// The raw logprob of one given token in each row. With no rows, there is nothing to do.
std::optional<Sample> tokenLogprobsOf(const View& logits, const View& tokens,
                                      std::optional<double> width, Output out, CallSite& site);

}  // namespace hipsort
