#include "ops/sampling/draw_call.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "ops/sampling/planner.h"

namespace hipsort {
namespace {

Mask checkedMask(const View& mask, const Rows& logits) {
  if (mask.dtype != DType::Uint32) {
    requireDType(mask, DType::Int32, "; pack it into int32 or uint32 words, one bit a token");
  }
  const size_t least = ceilDiv<size_t>(logits.width, 32);
  const size_t stride = logits.count == 0 ? least : mask.shape.length() / logits.count;
  if (stride * logits.count != mask.shape.length() || stride < least ||
      stride > ceilDiv<size_t>(logits.stride, 32)) {
    fail(ErrorCode::InvalidArgValue, "mask must have ", least, " words for each of the ",
         logits.count, " rows, one bit a token, but has ", mask.shape.length());
  }
  return {nullptr, stride};
}

}  // namespace

std::vector<Bias> checkedBias(std::span<const double> pairs, size_t width) {
  std::vector<Bias> bias;
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    const double token = pairs[i];
    if (token != std::floor(token) || token < 0 || token >= static_cast<double>(width)) {
      fail(ErrorCode::OutOfRange, "bias must have tokens from 0 to ",
           static_cast<int64_t>(width) - 1, ", but has ", numberText(token));
    }
    if (std::isnan(pairs[i + 1])) {
      fail(ErrorCode::OutOfRange, "bias must add a number or an infinity, but adds NaN to token ",
           numberText(token));
    }
    bias.push_back({static_cast<uint32_t>(token), static_cast<float>(pairs[i + 1])});
  }
  std::ranges::sort(bias, {}, &Bias::token);
  return bias;
}

DrawCall::DrawCall(const View& logits, std::optional<double> width, const std::optional<View>& mask,
                   const DrawOutputs& outputs, CallSite& site)
    : site_(site), mask_(mask), outputs_(outputs) {
  if (logits.dtype != DType::Float32 && !isHalf(logits.dtype)) {
    fail(ErrorCode::InvalidArgType, "logits must be float32, float16 or bfloat16, but are ",
         infoOf(logits.dtype).name,
         logits.dtype == DType::Uint16 ? "; name a half type with the dtype option" : "");
  }
  if (logits.shape.rank() > 2) {
    fail(ErrorCode::InvalidArgValue, "logits must have shape [vocab] or [rows, vocab], but have ",
         logits.shape);
  }
  operation.logits = Logits::of(leadingOf(logits, width));
  if (mask) operation.mask = checkedMask(*mask, operation.logits.rows);
}

void DrawCall::makeOutputs(const LogprobOptions& options) {
  Logprobs& report = operation.report;
  report.topCount = checkedCount("topLogprobs", options.topLogprobs, width(), "the vocabulary");
  Shape shape(rows());
  operation.tokens = site_.make(outputs_.tokens, DType::Int32, shape).as<int32_t>();
  if (options.logprobs)
    report.logprobs = site_.make(outputs_.logprobs, DType::Float32, shape).as<float>();
  if (report.topCount == 0) return;
  shape.append(report.topCount);
  report.topTokens = site_.make(outputs_.topTokens, DType::Int32, shape).as<int32_t>();
  report.topLogprobs = site_.make(outputs_.topLogprobs, DType::Float32, shape).as<float>();
}

std::optional<Sample> DrawCall::finish() {
  if (rows() == 0) return std::nullopt;
  if (mask_) {
    operation.mask.words = site_.reach<uint32_t>(*mask_);
    operation.plan.adjusts = true;
  }
  if (operation.rowOptions.any() || operation.uncheckedSlots > 0) {
    operation.error = site_.errorWord({failDraw, operation.uncheckedSlots});
  }
  return operation;
}

SampleCall::SampleCall(DrawCall& draw, const SampleOptions& options, const LogprobOptions& report,
                       CallSite& site)
    : draw_(draw) {
  Sample& operation = draw.operation;
  Requests& requests = operation.requests;
  requests.shared = options.shared;
  readBias(options);
  for (unsigned option = 0; option < kOptions; ++option) {
    if (const auto& view = options.rowOptions.at(option))
      readRowOption(static_cast<Option>(option), *view);
  }
  draw.makeOutputs(report);

  SamplingPlanner planner(draw.width());
  const auto* bias = static_cast<const Bias*>(
      bias_.empty() ? nullptr : site.carry(bias_.data(), bias_.size() * sizeof(Bias)));
  for (Request& request : table_.empty() ? std::span(&requests.shared, 1) : std::span(table_)) {
    request.bias = bias;
    if (options.biasEnds) bias += request.biasCount;
    planner.add(request, operation.rowOptions);
  }
  operation.plan = planner.result();
  if (table_.empty()) return;
  // Only a sampler's table is ever written.
  requests.table = static_cast<Request*>(
      const_cast<void*>(site.carry(table_.data(), table_.size() * sizeof(Request))));
}

std::span<Request> SampleCall::table() {
  table_.reserve(draw_.rows());
  while (table_.size() < draw_.rows()) table_.push_back(draw_.operation.requests[table_.size()]);
  return table_;
}

void SampleCall::readRowOption(Option option, const View& view) {
  const bool isFloat = infoOf(view.dtype).kind == NumberKind::Float;
  if (bytesOf(view.dtype) < 4 || (option == Option::Seed && isFloat)) {
    fail(ErrorCode::InvalidArgType, view.name, " must have 32-bit or 64-bit ",
         option == Option::Seed ? "integers" : "numbers", ", but is ", infoOf(view.dtype).name);
  }
  requireOneARow(view, draw_.rows());
  const RowOption values{view.data, view.dtype};
  if (view.resident) {
    draw_.operation.rowOptions.ofOption[static_cast<unsigned>(option)] = values;
    return;
  }
  for (size_t row = 0; Request & request : table()) {
    if (!values.apply(option, row, request)) failOption(option, values.numberAt(row));
    ++row;
  }
}

void SampleCall::readBias(const SampleOptions& options) {
  if (!options.bias) return;
  const std::span<const double> pairs(options.bias->as<double>(), options.bias->shape.length());
  if (!options.biasEnds) {
    bias_ = checkedBias(pairs, draw_.width());
    draw_.operation.requests.shared.biasCount = static_cast<uint32_t>(bias_.size());
    return;
  }
  requireOneARow(*options.biasEnds, draw_.rows());
  for (size_t row = 0; Request & request : table()) {
    const size_t end =
        checkedCount("bias", options.biasEnds->as<double>()[row++], pairs.size(), "its length");
    const size_t start = std::min(2 * bias_.size(), end);
    const std::vector<Bias> own = checkedBias(pairs.subspan(start, end - start), draw_.width());
    request.biasCount = static_cast<uint32_t>(own.size());
    bias_.insert(bias_.end(), own.begin(), own.end());
  }
}

}  // namespace hipsort
