// Works out a SamplingPlan on the host, so that a call queues only the work that its requests need.
#pragma once

#include <algorithm>

#include "sampling/sample.h"

namespace hipsort {

class SamplingPlanner {
 public:
  explicit SamplingPlanner(uint32_t width) : width_(width) {}

  void add(const Request& request) {
    if (!request.active) return;
    plan_.listChains |= request.route == Route::ListChain;
    plan_.rowChains |= request.route == Route::RowChain;
    plan_.sigmas |= request.startsWithSigmas();
    plan_.dry |= request.dry != nullptr;
    plan_.processes |= request.bias.count > 0 || request.history.counts != nullptr || plan_.dry;
    const uint32_t kept = request.chained() ? request.listedForChain(width_, kLongestShortlist)
                                            : request.keptOf(width_);
    if (request.chained() || request.mayShortlist(width_) || request.drawsFromAll(width_)) {
      addShortlist(kept);
    }
    if (request.chained() || (kept <= kLongestShortlist && !request.weighsRow(width_))) return;
    plan_.fullRow = true;
    plan_.cutsCount |= kept < width_;
    plan_.cutsMass |= request.topP < 1;
  }

  // Covers whatever the resident options may turn out to be.
  void add(Request request, const RowOptions& rowOptions) {
    if (rowOptions.any() && mayChain(request, rowOptions)) {
      plan_.listChains = plan_.rowChains = true;
      plan_.sigmas |= rowOptions.has(Option::TopNSigma) || request.uses(Stage::TopNSigma);
      addAnyTopK(true);
    }
    if (rowOptions.has(Option::TopP)) request.topP = 0;
    if (rowOptions.has(Option::Temperature)) request.greedy = false;
    add(request);
    if (rowOptions.any()) addShortlist(request.keptOf(width_));
    if (rowOptions.has(Option::TopK) && !request.greedy) addAnyTopK(request.topP < 1);
  }

  void addAnyRequest() {
    addAnyTopK(true);
    plan_.processes = plan_.listChains = plan_.rowChains = plan_.sigmas = plan_.dry = true;
  }

  const SamplingPlan& result() const { return plan_; }

 private:
  // Whether the request would need a FilterChain if all its resident options were turned on.
  static bool mayChain(Request request, const RowOptions& rowOptions) {
    for (uint8_t number = 0; number < static_cast<uint8_t>(Option::XtcThreshold); ++number) {
      const Option option{number};
      if (rowOptions.has(option)) request.set(option, option == Option::TopK ? 1 : 0.5);
    }
    return request.chained();
  }

  void addShortlist(uint32_t length) {
    plan_.shortlist = std::max(plan_.shortlist, std::min(length, kLongestShortlist));
  }

  void addAnyTopK(bool withTopP) {
    addShortlist(width_);
    plan_.fullRow = plan_.cutsCount = true;
    plan_.cutsMass |= withTopP;
  }

  uint32_t width_;
  SamplingPlan plan_;
};

}  // namespace hipsort
