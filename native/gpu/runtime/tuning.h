// One GPU's size, costs and crossovers. They may be replaced while other threads are planning.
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
      : ownUnits_(computeUnits), waveLanes_(waveLanes), builtIn_(builtInCosts(arch)) {
    std::ranges::copy(kBuiltInCrossovers, crossovers_.begin());
  }

  Hardware hardware() {
    Hardware now{computeUnits_, waveLanes_, current_, vendorSortsOnly_, {}, &askedSizes_};
    std::ranges::copy(crossovers_, now.crossovers.begin());
    return now;
  }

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

  Sizes crossovers() override {
    Sizes named;
    for (size_t i = 0; i < kCrossovers.size(); ++i)
      named.emplace(kCrossovers[i].name, crossovers_[i]);
    return named;
  }

  void setCrossovers(const Sizes& named) override {
    Crossovers values = kBuiltInCrossovers;
    for (const auto& [name, size] : named) {
      if (std::isnan(size) || size < 0)
        fail(ErrorCode::InvalidArgValue, name, " must be 0 or more");
      values[indexOf(name)] = size;
    }
    std::ranges::copy(values, crossovers_.begin());
  }

  bool reaches(std::string_view crossover, double size) override {
    const size_t index = indexOf(crossover);
    return (askedSizes_[index] = size) >= crossovers_[index];
  }

  double takeAskedSize(std::string_view crossover) override {
    return askedSizes_[indexOf(crossover)].exchange(0);
  }

  void setComputeUnits(unsigned count) override { computeUnits_ = count > 0 ? count : ownUnits_; }

  std::vector<double> factors(const JobShape& job, std::string_view algorithm) override {
    const bool aligned = job.rows == 1 || job.width * job.keyBytes % kVectorBytes == 0;
    const Problem problem{job.rows, job.width, job.k, job.keyBytes, true, true, aligned, false};
    return listOf(costFactors(forcedAlgorithm(algorithm, problem), problem, hardware()));
  }

 private:
  static size_t indexOf(std::string_view crossover) {
    const auto* found = std::ranges::find(kCrossovers, crossover, &NamedCrossover::name);
    if (found == kCrossovers.end()) {
      fail(ErrorCode::InvalidArgValue, "a GPU has no crossover named '", crossover, "'");
    }
    return found - kCrossovers.begin();
  }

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
  std::array<std::atomic<double>, kCrossovers.size()> crossovers_{};
  AskedSizes askedSizes_{};
};

}  // namespace hipsort::gpu
