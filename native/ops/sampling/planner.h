// Works out a SamplingPlan on the host, so that a call queues only the work that its requests need.
#pragma once

#include <algorithm>

#include "ops/sampling/sample.h"

namespace hipsort {

class SamplingPlanner {
 public:
  explicit SamplingPlanner(uint32_t width) : width_(width) {}

  void add(const Request& request) {
    if (!request.active) return;
    plan_.adjusts |= request.biasCount > 0 || request.history != nullptr;
    if (SamplingPlan{std::min(SamplingPlan::kLongestList, width_)}.lists(request, width_)) {
      plan_.shortlist = std::max(plan_.shortlist, request.keptOf(width_));
      return;
    }
    plan_.fullRow = true;
    plan_.cutsCount |= request.keptOf(width_) < width_;
  }

  // Covers whatever the resident options may turn out to be.
  void add(Request request, const RowOptions& rowOptions) {
    if (rowOptions.has(Option::TopP)) request.topP = 0;
    if (rowOptions.has(Option::Temperature)) {
      request.temperature = 0;
      add(request);
      request.temperature = 1;
    }
    add(request);
    if (rowOptions.has(Option::TopK) && request.temperature > 0) addAnyTopK();
  }

  void addAnyRequest() {
    addAnyTopK();
    plan_.adjusts = true;
  }

  // Some route must give the inactive rows their -1.
  SamplingPlan result() const {
    SamplingPlan plan = plan_;
    plan.fullRow |= plan.shortlist == 0;
    return plan;
  }

 private:
  void addAnyTopK() {
    // A longer list would slow every row, to spare a few the full-row kernels.
    constexpr uint32_t kUsualTopK = 64;
    plan_.shortlist = std::max(plan_.shortlist, std::min(kUsualTopK, width_));
    plan_.fullRow = plan_.cutsCount = true;
  }

  uint32_t width_;
  SamplingPlan plan_;
};

}  // namespace hipsort
