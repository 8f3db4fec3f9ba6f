#include "ops/sampling/draw_call.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "ops/sampling/planner.h"

namespace hipsort {
namespace {

void requireOneARow(const View& view, size_t rows) {
  if (view.shape.length() != rows) {
    fail(ErrorCode::InvalidArgValue, view.name, " must have one element for each of the ", rows,
         " rows, but has ", view.shape.length());
  }
}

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

std::optional<Operation> makePrefixTopK(const View& x, const View& lengths,
                                        const TopKOptions& options, CallSite& site) {
  const Rows input = leadingOf(x, options.width);
  const size_t k = checkedFilledK(options.k, input.count);
  requireDType(lengths, DType::Int32);
  requireOneARow(lengths, input.count);
  for (size_t row = 0; !lengths.resident && row < input.count; ++row) {
    const int32_t length = lengths.as<int32_t>()[row];
    if (static_cast<uint32_t>(length) > input.width) {
      throwErrorWord(errorWordOf(length, BadValue::Length), input.width);
    }
  }
  const View values = site.output("out.values", x.dtype, x.shape.withWidth(k));
  const View indices = site.output("out.indices", DType::Int32, values.shape);
  requireApart(values, {&x, &lengths});
  requireApart(indices, {&x, &lengths, &values});
  const TopK topk{input, k, options.order, options.sorted, values.data, indices.as<int32_t>()};
  return unlessEmpty(values,
                     PrefixTopK{topk, site.reach<int32_t>(lengths), site.errorWord(input.width)});
}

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
                   CallSite& site)
    : site_(site), mask_(mask), used_{logits} {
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
  if (!mask) return;
  operation.mask = checkedMask(*mask, operation.logits.rows);
  used_.push_back(*mask);
}

void DrawCall::addInput(const View& view) {
  requireOneARow(view, rows());
  used_.push_back(view);
}

View DrawCall::output(std::string_view name, DType dtype, const Shape& shape) {
  const View view = site_.output(name, dtype, shape);
  for (const View& other : used_) requireApart(view, {&other});
  return used_.emplace_back(view);
}

void DrawCall::makeOutputs(const LogprobOptions& options) {
  Logprobs& report = operation.report;
  report.topCount = checkedCount("topLogprobs", options.topLogprobs, width(), "the vocabulary");
  Shape shape(rows());
  operation.tokens = output("out.tokens", DType::Int32, shape).as<int32_t>();
  if (options.logprobs) report.logprobs = output("out.logprobs", DType::Float32, shape).as<float>();
  if (report.topCount == 0) return;
  shape.append(report.topCount);
  report.topTokens = output("out.top.tokens", DType::Int32, shape).as<int32_t>();
  report.topLogprobs = output("out.top.logprobs", DType::Float32, shape).as<float>();
}

std::optional<Operation> DrawCall::finish() {
  if (rows() == 0) return std::nullopt;
  if (mask_) {
    operation.mask.words = site_.reach<uint32_t>(*mask_);
    operation.plan.adjusts = true;
  }
  if (operation.rowOptions.any() || operation.uncheckedSlots > 0) {
    operation.error = site_.errorWord(operation.uncheckedSlots);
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

  SamplingPlanner survey(draw.width());
  const auto* bias = static_cast<const Bias*>(
      bias_.empty() ? nullptr : site.carry(bias_.data(), bias_.size() * sizeof(Bias)));
  for (Request& request : table_.empty() ? std::span(&requests.shared, 1) : std::span(table_)) {
    request.bias = bias;
    if (options.biasEnds) bias += request.biasCount;
    survey.add(request, operation.rowOptions);
  }
  operation.plan = survey.result();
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
  draw_.addInput(view);
  const RowOption column{view.data, view.dtype};
  if (view.resident) {
    draw_.operation.rowOptions.ofOption[static_cast<unsigned>(option)] = column;
    return;
  }
  for (size_t row = 0; Request & request : table()) {
    if (!column.apply(option, row, request)) failOption(option, column.numberAt(row));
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
