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
    plan_.rare.add(request);
    plan_.processes |=
        request.bias.count > 0 || request.history.counts != nullptr || plan_.rare.dry;
    const uint32_t kept = request.chained() ? request.listedForChain(width_, kLongestShortlist)
                                            : request.keptOf(width_);
    plan_.shortlist = std::max(plan_.shortlist, std::min(kept, kLongestShortlist));
    if (request.chained() || (kept <= kLongestShortlist && !request.weighsRow(width_))) return;
    plan_.fullRow = true;
    plan_.cutsCount |= kept < width_;
    plan_.cutsMass |= request.topP < 1;
  }

  // Covers whatever the resident options may turn out to be.
  void add(Request request, const RowOptions& rowOptions) {
    if (rowOptions.any() && mayChain(request, rowOptions)) {
      plan_.rare.listChains = plan_.rare.rowChains = true;
      addAnyTopK(true);
    }
    if (rowOptions.has(Option::TopP)) request.topP = 0;
    if (rowOptions.has(Option::Temperature)) request.greedy = false;
    add(request);
    if (rowOptions.has(Option::TopK) && !request.greedy) addAnyTopK(request.topP < 1);
  }

  void addAnyRequest(const RareWork& neededSoFar) {
    addAnyTopK(true);
    plan_.processes = true;
    plan_.rare = {true, true, true};
    plan_.neededSoFar = &neededSoFar;
  }

  SamplingPlan result() const { return plan_; }

 private:
  // Whether the request would need a FilterChain if all its resident options were turned on.
  static bool mayChain(Request request, const RowOptions& rowOptions) {
    for (uint8_t number = 0; number < static_cast<uint8_t>(Option::XtcThreshold); ++number) {
      const Option option{number};
      if (rowOptions.has(option)) request.set(option, option == Option::TopK ? 1 : 0.5);
    }
    return request.chained();
  }

  void addAnyTopK(bool withTopP) {
    plan_.shortlist = std::min(kLongestShortlist, width_);
    plan_.fullRow = plan_.cutsCount = true;
    plan_.cutsMass |= withTopP;
  }

  uint32_t width_;
  SamplingPlan plan_;
};

}  // namespace hipsort
