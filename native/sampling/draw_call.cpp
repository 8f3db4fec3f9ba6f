#include "sampling/draw_call.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "sampling/planner.h"

namespace hipsort {
namespace {

Mask checkedMask(const View& mask, const Rows& logits, size_t paddedWidth) {
  if (mask.dtype != DType::Uint32) {
    requireDType(mask, DType::Int32, "; pack it into int32 or uint32 words, one bit a token");
  }
  const size_t least = ceilDiv<size_t>(logits.width, 32);
  const size_t stride = logits.count == 0 ? least : mask.shape.length() / logits.count;
  if (stride * logits.count != mask.shape.length() || stride < least ||
      stride > ceilDiv<size_t>(paddedWidth, 32)) {
    fail(ErrorCode::InvalidArgValue, "mask must have ", least, " words for each of the ",
         logits.count, " rows, one bit a token, but has ", mask.shape.length());
  }
  return {nullptr, stride};
}

Rows logitRowsOf(const View& logits, std::optional<double> width) {
  if (logits.dtype != DType::Float32 && !isHalf(logits.dtype)) {
    fail(ErrorCode::InvalidArgType, "logits must be float32, float16 or bfloat16, but are ",
         infoOf(logits.dtype).name,
         logits.dtype == DType::Uint16 ? "; name a half type with the dtype option" : "");
  }
  return leadingOf(logits, width);
}

void requireHostTokens(const View& view, uint32_t width) {
  const Numbers tokens = indicesOf(view);
  for (size_t i = 0; i < view.shape.length(); ++i) {
    if (isIndexOrNone(tokens.indexAt(i), width)) continue;
    fail(ErrorCode::OutOfRange, view.name, " must be from -1 to ", int64_t{width} - 1,
         ", but one is ", numberText(tokens.numberAt(i)));
  }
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

Numbers indicesOf(const View& view) {
  if (bytesOf(view.dtype) < 4 || view.dtype == DType::Float32) {
    fail(ErrorCode::InvalidArgType, view.name, " must have 32-bit or 64-bit integers, but is ",
         infoOf(view.dtype).name);
  }
  return {view.data, view.dtype};
}

LogprobRequest LogprobOptions::checked(size_t most, std::string_view mostIs) const {
  return {static_cast<uint32_t>(checkedCount("topLogprobs", topLogprobs, most, mostIs)), logprobs,
          processed};
}

DrawCall::DrawCall(const View& logits, Positions positions, std::optional<double> width,
                   const std::optional<View>& mask, const DrawOutputs& outputs, CallSite& site)
    : site_(site), mask_(mask), outputs_(outputs) {
  Rows rows = logitRowsOf(logits, width);
  const size_t rank = logits.shape.rank();
  if (positions == Positions::All ? rank != 3 : rank > 3) {
    fail(ErrorCode::InvalidArgValue, "logits must have shape ",
         positions == Positions::All ? "[rows, drafts + 1, vocab]"
                                     : "[vocab], [rows, vocab] or [rows, positions, vocab]",
         ", but have ", logits.shape);
  }
  const size_t perSequence = rank == 3 ? logits.shape[1] : 1;
  if (perSequence == 0 || perSequence > kMaxWidth) {
    fail(ErrorCode::InvalidArgValue, "logits must have from 1 to ", kMaxWidth,
         " positions, but have shape ", logits.shape);
  }
  shape_ = Shape(rows.count / perSequence);
  if (positions == Positions::All) {
    shape_.append(perSequence);
    operation.positions = static_cast<uint32_t>(perSequence);
  } else if (rows.count > 0) {
    rows.data = logits.as<std::byte>() + (perSequence - 1) * rows.stride * bytesOf(rows.dtype);
    rows.count /= perSequence;
    rows.stride *= perSequence;
  }
  operation.logits = Logits::of(rows);
  if (mask) operation.mask = checkedMask(*mask, rows, logits.shape.width());
}

template <class T>
const T* DrawCall::snapshot(const std::vector<T>& values) const {
  if (values.empty()) return nullptr;
  return static_cast<const T*>(site_.snapshot(values.data(), values.size() * sizeof(T)));
}

void DrawCall::readBias(const BiasOptions& options) {
  if (!options.pairs) return;
  const std::span<const double> pairs(options.pairs->as<double>(), options.pairs->shape.length());
  if (!options.ends) {
    bias_ = checkedBias(pairs, width());
    return;
  }
  requireOneARow(*options.ends, sequences());
  for (const double given : std::span(options.ends->as<double>(), sequences())) {
    const size_t end = checkedCount("bias", given, pairs.size(), "its length");
    const size_t start = std::min(2 * bias_.size(), end);
    const std::vector<Bias> own = checkedBias(pairs.subspan(start, end - start), width());
    bias_.insert(bias_.end(), own.begin(), own.end());
    biasEnds_.push_back(static_cast<uint32_t>(bias_.size()));
  }
}

void DrawCall::readDrafts(const View& drafts) {
  const Numbers given = indicesOf(drafts);
  const Shape wanted = shape_.withWidth(operation.positions - 1);
  if (drafts.shape != Shape(wanted.length())) {
    requireShape(drafts, wanted, "to have one for each position of the logits but the last");
  }
  if (drafts.resident) {
    if (!drafts.empty()) operation.unchecked.drafts = given;
    return;
  }
  requireHostTokens(drafts, width());
  for (size_t i = 0; i < wanted.length(); ++i) drafts_.push_back(given.indexAt(i));
}

const int32_t* DrawCall::snapshotSlots(std::vector<int32_t> slots) {
  slots_ = std::move(slots);
  return snapshot(slots_);
}

void DrawCall::makeOutputs(const LogprobRequest& most) {
  Logprobs& logprobs = operation.logprobs;
  Shape shape = shape_;
  operation.tokens = site_.make(outputs_.tokens, DType::Int32, shape).as<int32_t>();
  if (most.drawn)
    logprobs.ofDrawn = site_.make(outputs_.logprobs, DType::Float32, shape).as<float>();
  if (most.top == 0) return;
  shape.append(logprobs.topCount = most.top);
  logprobs.topTokens = site_.make(outputs_.topTokens, DType::Int32, shape).as<int32_t>();
  logprobs.topLogprobs = site_.make(outputs_.topLogprobs, DType::Float32, shape).as<float>();
}

std::optional<Sample> DrawCall::finish() {
  if (sequences() == 0) return std::nullopt;
  if (mask_) operation.mask.words = site_.addressOf<uint32_t>(*mask_);
  if (!bias_.empty()) {
    operation.bias = {{snapshot(bias_), static_cast<uint32_t>(bias_.size())}, snapshot(biasEnds_)};
  }
  operation.drafts = snapshot(drafts_);
  operation.plan.processes |= operation.hasMaskOrBias();
  if (operation.rowOptions.any() || operation.unchecked.any()) {
    operation.error = site_.errorWord({failDraw, operation.unchecked.slotCount});
  }
  return operation;
}

SampleCall::SampleCall(DrawCall& draw, const SampleOptions& options, CallSite& site) : draw_(draw) {
  Sample& operation = draw.operation;
  Requests& requests = operation.requests;
  requests.shared = options.shared;
  requests.shared.logprobs = options.logprobs.checked(draw.width(), "the vocabulary");
  for (unsigned option = 0; option < kOptions; ++option) {
    if (const auto& view = options.rowOptions.at(option))
      readRowOption(static_cast<Option>(option), *view);
  }
  requests.reseed = options.reseed;
  if (requests.reseed) fillTable();
  draw.makeOutputs(requests.shared.logprobs);

  SamplingPlanner planner(draw.width());
  for (const Request& request : table_.empty() ? std::span(&requests.shared, 1) : table_) {
    requireListed(request);
    planner.add(request, operation.rowOptions);
  }
  operation.plan = planner.result();
  if (table_.empty()) return;
  // It is written only to reseed it, and is then a graph's own copy, whose launches take turns.
  requests.table = static_cast<Request*>(
      const_cast<void*>(site.snapshot(table_.data(), table_.size() * sizeof(Request))));
}

void SampleCall::fillTable() {
  table_.reserve(draw_.sequences());
  while (table_.size() < draw_.sequences()) {
    table_.push_back(draw_.operation.requests[table_.size()]);
  }
}

void SampleCall::readRowOption(Option option, const View& view) {
  const bool isFloat = infoOf(view.dtype).kind == NumberKind::Float;
  if (bytesOf(view.dtype) < 4 || (option == Option::Seed && isFloat)) {
    fail(ErrorCode::InvalidArgType, view.name, " must have 32-bit or 64-bit ",
         option == Option::Seed ? "integers" : "numbers", ", but is ", infoOf(view.dtype).name);
  }
  requireOneARow(view, draw_.sequences());
  const Numbers values{view.data, view.dtype};
  if (view.resident) {
    requireListed(draw_.operation.requests.shared.order, option);
    draw_.operation.rowOptions.ofOption[static_cast<unsigned>(option)] = values;
    return;
  }
  fillTable();
  for (size_t row = 0; row < draw_.sequences(); ++row) {
    if (!values.apply(option, row, table_[row])) failOption(option, values.numberAt(row));
  }
}

std::optional<Sample> tokenLogprobsOf(const View& logits, const View& tokens,
                                      std::optional<double> width, Output out, CallSite& site) {
  Sample operation;
  operation.logits = Logits::of(logitRowsOf(logits, width));
  operation.scored = indicesOf(tokens);
  requireOneARow(tokens, operation.sequences());
  if (!tokens.resident) requireHostTokens(tokens, operation.logits.width());
  Shape shape(logits.shape.rank() == 1 ? 1 : logits.shape[0]);
  for (size_t axis = 1; axis + 1 < logits.shape.rank(); ++axis) shape.append(logits.shape[axis]);
  operation.logprobs.ofDrawn = site.make(out, DType::Float32, shape).as<float>();
  if (tokens.empty()) return std::nullopt;
  operation.requests.shared = {.active = true, .logprobs = {.drawn = true}};
  operation.scored.data = site.addressOf<void>(tokens);
  if (tokens.resident) operation.error = site.errorWord({failDraw, 0});
  return operation;
}

}  // namespace hipsort
