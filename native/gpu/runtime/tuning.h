// One GPU's size and costs. `hipsort tune` replaces the costs while other threads may be planning.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "common/error.h"
#include "gpu/planner/plan.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

// Whether HIPSORT_ALGORITHM asks for the vendor's sorts in place of our selects and sorts.
inline bool wantsVendorSortsOnly() {
  const char* variable = std::getenv("HIPSORT_ALGORITHM");
  const std::string_view name = variable != nullptr ? variable : "";
  if (!name.empty() && name != "hipcub") {
    fail(ErrorCode::InvalidArgValue, "HIPSORT_ALGORITHM must be 'hipcub' or unset, but got '", name,
         "'");
  }
  return !name.empty();
}

class Tuning final : public backend::Tuning {
  using CostArray = std::array<double, sizeof(Costs) / sizeof(double)>;

 public:
  Tuning(unsigned computeUnits, unsigned waveLanes, std::string_view arch)
      : ownUnits_(computeUnits), waveLanes_(waveLanes), builtIn_(builtInCosts(arch)) {}

  Hardware hardware() const { return {computeUnits_, waveLanes_, current_, vendorSortsOnly_}; }

  std::vector<double> costs() override { return listOf(*current_); }

  void setCosts(std::span<const double> costs) override {
    CostArray numbers = std::bit_cast<CostArray>(builtIn_);
    const auto isTime = [](double cost) { return std::isfinite(cost) && cost >= 0; };
    if (!costs.empty() && (costs.size() != numbers.size() || !std::ranges::all_of(costs, isTime))) {
      fail(ErrorCode::InvalidArgValue, "costs must be ", numbers.size(),
           " finite numbers from 0 up");
    }
    std::ranges::copy(costs, numbers.begin());
    const std::lock_guard lock(mutex_);
    if (numbers != std::bit_cast<CostArray>(*current_))
      current_ = &tables_.emplace_back(std::bit_cast<Costs>(numbers));
  }

  void setComputeUnits(unsigned count) override { computeUnits_ = count > 0 ? count : ownUnits_; }

  std::vector<double> factors(const JobShape& job, std::string_view algorithm) override {
    const bool aligned = job.rows == 1 || job.width * job.keyBytes % kVectorBytes == 0;
    const Problem problem{job.rows, job.width, job.k, job.keyBytes, true, true, aligned, false};
    return listOf(costFactors(forcedAlgorithm(algorithm, problem), problem, hardware()));
  }

 private:
  static std::vector<double> listOf(const Costs& costs) {
    const auto numbers = std::bit_cast<CostArray>(costs);
    return {numbers.begin(), numbers.end()};
  }

  unsigned ownUnits_;
  std::atomic<unsigned> computeUnits_ = ownUnits_;
  unsigned waveLanes_;
  Costs builtIn_;
  bool vendorSortsOnly_ = wantsVendorSortsOnly();
  std::mutex mutex_;
  std::deque<Costs> tables_;  // Prepared tasks may still point to earlier ones.
  std::atomic<const Costs*> current_ = &builtIn_;
};

}  // namespace hipsort::gpu
