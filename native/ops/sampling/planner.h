// Works out a Demand on the host, so that a call queues only the work that its requests need.
#pragma once

#include <algorithm>

#include "ops/sampling/sample.h"

namespace hipsort {

class DemandSurvey {
 public:
  explicit DemandSurvey(uint32_t width) : width_(width) {}

  void add(const Request& request) {
    if (!request.active) return;
    demand_.adjusts |= request.biasCount > 0 || request.history != nullptr;
    if (Demand{std::min(Demand::kMostListed, width_)}.lists(request, width_)) {
      demand_.listed = std::max(demand_.listed, request.keptOf(width_));
      return;
    }
    demand_.wide = true;
    demand_.cutsCount |= request.keptOf(width_) < width_;
  }

  // Covers whatever the resident options may turn out to be.
  void add(Request request, const Columns& columns) {
    if (columns.has(Option::TopP)) request.topP = 0;
    if (columns.has(Option::Temperature)) {
      request.temperature = 0;
      add(request);
      request.temperature = 1;
    }
    add(request);
    if (columns.has(Option::TopK) && request.temperature > 0) addAnyTopK();
  }

  void addAnyRequest() {
    addAnyTopK();
    demand_.adjusts = true;
  }

  // Some route must give the inactive rows their -1.
  Demand result() const {
    Demand demand = demand_;
    demand.wide |= demand.listed == 0;
    return demand;
  }

 private:
  void addAnyTopK() {
    // A longer list would slow every row, to spare a few the wide route.
    constexpr uint32_t kUsualTopK = 64;
    demand_.listed = std::max(demand_.listed, std::min(kUsualTopK, width_));
    demand_.wide = demand_.cutsCount = true;
  }

  uint32_t width_;
  Demand demand_;
};

}  // namespace hipsort
