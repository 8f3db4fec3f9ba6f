// Draws a token for each row, with the rows shared among threads.
#include <atomic>
#include <cmath>
#include <span>

#include "cpu/ops/row_schedule.h"
#include "cpu/ops/sampling/full_row.h"
#include "cpu/ops/topk/topk.h"
#include "ops/sampling/sample.h"

namespace hipsort::cpu {
namespace {

TopK bestOf(const Rows& row, size_t k, void* values, int32_t* tokens) {
  return {row, k, {.descending = true, .nanLast = true}, true, values, tokens};
}

size_t rankingBytes(const Rows& row, size_t k) {
  if (k == 0) return 0;
  Rows widened = row;
  widened.dtype = DType::Float32;
  const size_t own = plan(bestOf(row, k, nullptr, nullptr)).scratchBytes;
  return 2 * scratchFor<float>(k) +
         std::max(own, plan(bestOf(widened, k, nullptr, nullptr)).scratchBytes);
}

// A row's k best tokens, and their logits.
struct Ranking {
  int32_t* tokens;
  Logits logits;

  Ranking(const Rows& row, size_t k, Workspace workspace) : tokens(workspace.take<int32_t>(k)) {
    void* values = workspace.take<float>(k);
    run(bestOf(row, k, values, tokens), kAlone, workspace.scratch);
    logits = Logits::of({values, row.dtype, 1, k, k});
  }
};

int32_t drawShortlist(const Ranking& best, const Filters& filters, uint64_t random) {
  if (filters.drawing.peak == kNeverDrawn) return -1;
  std::array<uint64_t, SamplingPlan::kLongestList> masses;
  uint64_t base = 0;
  for (uint32_t rank = 0; rank < filters.topK; ++rank) {
    base += masses[rank] = filters.massOf(best.logits.at(0, rank));
  }
  const uint64_t target = filters.cuts(Measure::Mass) ? filters.massToKeep(base) : UINT64_MAX;
  std::array<std::pair<int32_t, uint64_t>, SamplingPlan::kLongestList> kept;
  uint32_t count = 0;
  uint64_t total = 0;
  for (uint64_t before = 0; count < filters.topK && before < target; before += masses[count++]) {
    kept[count] = {best.tokens[count], filters.drawWeightOf(best.logits.at(0, count), true)};
    total += kept[count].second;
  }
  std::sort(kept.begin(), kept.begin() + count);
  uint64_t left = massToDraw(random, total);
  for (const auto& [token, weight] : std::span(kept).first(count)) {
    if (weight >= left) return token;
    left -= weight;
  }
  return -1;  // Another thread changed the logits.
}

class RowDraw {
 public:
  static size_t scratchBytes(const Sample& op) {
    const Rows row = rowOf(op.logits.rows, 0, op.logits.width());
    return scratchFor<float>(copiedWidth(op)) +
           std::max({rankingBytes(row, op.plan.shortlist), rankingBytes(row, op.report.topCount),
                     op.plan.fullRow ? WideDraw::scratchBytes(row.width) : 0});
  }

  RowDraw(const Sample& op, size_t row, Workspace workspace)
      : op_(op),
        row_(row),
        width_(op.logits.width()),
        raw_(rowOf(op.logits.rows, row, width_)),
        copy_(workspace.take<float>(copiedWidth(op))),
        workspace_(workspace) {}

  int32_t draw(const Request& request) const {
    if (!request.active || width_ == 0) return -1;
    const bool adjusts =
        op_.mask.words != nullptr || request.biasCount > 0 || request.history != nullptr;
    const uint64_t random = randomBits(request.seed, request.step);
    if (!op_.plan.lists(request, width_)) {
      return WideDraw(adjusts ? adjusted(request) : floats(), width_, request, workspace_)
          .draw(random);
    }
    const Rows row = adjusts ? Rows{adjusted(request), DType::Float32, 1, width_, width_} : raw_;
    const Ranking best(row, op_.plan.shortlist, workspace_);
    return drawShortlist(best, Filters::of(request, best.logits.at(0, 0), width_), random);
  }

  void report(int32_t token) const {
    const Logprobs& report = op_.report;
    const float* logits = floats();
    const Filters all = Filters::of({}, isa().peak(logits, width_), width_);
    const uint64_t mass = isa().drawWeightUpTo(logits, 0, width_, all, kLastTokenKey);
    if (report.logprobs != nullptr) {
      report.logprobs[row_] = token < 0 ? NAN : all.drawing.logprob(logits[token], mass);
    }
    if (report.topCount == 0) return;
    const Ranking best(raw_, report.topCount, workspace_);
    size_t rank = 0;
    for (; rank < report.topCount && best.logits.at(0, rank) > kNeverDrawn; ++rank) {
      report.topTokens[row_ * report.topCount + rank] = best.tokens[rank];
      report.topLogprobs[row_ * report.topCount + rank] =
          all.drawing.logprob(best.logits.at(0, rank), mass);
    }
    report.fillFrom(rank, op_.logits, row_);
  }

 private:
  static size_t copiedWidth(const Sample& op) {
    return op.plan.adjusts || op.plan.fullRow || op.report.wanted() ? op.logits.width() : 0;
  }

  const float* floats() const {
    if (raw_.dtype == DType::Float32) return static_cast<const float*>(raw_.data);
    isa().widen(static_cast<const uint16_t*>(raw_.data), width_, op_.logits.format, copy_);
    return copy_;
  }

  const float* adjusted(const Request& request) const {
    if (const float* logits = floats(); logits != copy_) std::copy_n(logits, width_, copy_);
    const Mask& mask = op_.mask;
    if (mask.words != nullptr) isa().applyMask(mask.words + row_ * mask.stride, width_, copy_);
    for (const Bias& bias : std::span(request.bias, request.biasCount)) {
      copy_[bias.token] += bias.added;
    }
    if (request.history != nullptr) isa().penalise(request, width_, copy_);
    return copy_;
  }

  const Sample& op_;
  size_t row_;
  uint32_t width_;
  Rows raw_;
  float* copy_;
  Workspace workspace_;
};

// Gives the slots with -1 for each that is bad or repeated.
const int32_t* checkedSlots(const Sample& op, Workspace workspace) {
  const size_t rows = op.logits.rows.count;
  auto* slots = workspace.take<int32_t>(rows);
  auto* claims = workspace.take<uint32_t>(op.uncheckedSlots);
  std::copy_n(op.requests.slots, rows, slots);
  std::fill_n(claims, op.uncheckedSlots, 0);
  for (const int32_t slot : std::span(slots, rows)) {
    if (static_cast<uint32_t>(slot) < op.uncheckedSlots) ++claims[slot];
  }
  for (int32_t& slot : std::span(slots, rows)) slot = op.checkedSlot(slot, claims);
  return slots;
}

}  // namespace

Task prepare(const Sample& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  constexpr size_t kRowOverheadBytes = 1 << 14;
  const size_t rows = op.logits.rows.count;
  const size_t passes = op.plan.fullRow || op.report.wanted() ? 16 : 1;
  const auto schedule =
      RowSchedule::of(rows, passes * op.logits.width() * sizeof(float) + kRowOverheadBytes,
                      RowDraw::scratchBytes(op));
  const size_t slotBytes =
      op.uncheckedSlots == 0 ? 0
                             : scratchFor<int32_t>(rows) + scratchFor<uint32_t>(op.uncheckedSlots);
  return {slotBytes + schedule.scratchBytes(), [=](std::byte* scratch) {
            Requests requests = op.requests;
            if (op.uncheckedSlots > 0) requests.slots = checkedSlots(op, {1, scratch});
            schedule.run(scratch + slotBytes, [&](size_t row, Workspace workspace) {
              ErrorWord error = 0;
              const RowDraw draw(op, row, workspace);
              Request request = requests[row];
              op.rowOptions.applyTo(request, row, &error);
              const int32_t token = draw.draw(request);
              if (error != 0) std::atomic_ref(*op.error).store(error);
              requests.noteDraw(row, op.tokens[row] = token);
              if (op.report.wanted()) draw.report(token);
            });
          }};
}

}  // namespace hipsort::cpu
