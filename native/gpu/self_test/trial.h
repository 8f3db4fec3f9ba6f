// Runs one operation at a time, and compares its outputs with what was expected.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/planner/plan.h"
#include "ops/operation.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

// Whether HIPSORT_ALGORITHM=hipcub still uses the algorithm of this name.
inline bool isVendorSort(std::string_view algorithm) {
  return algorithm == kAlgorithmNames[static_cast<size_t>(Algorithm::RadixSort)] ||
         algorithm == kAlgorithmNames[static_cast<size_t>(Algorithm::SegmentedSort)];
}

template <class T, class ElementAt>
std::vector<T> tabulate(uint32_t length, const ElementAt& elementAt) {
  std::vector<T> elements(length);
  for (uint32_t i = 0; i < length; ++i) elements[i] = static_cast<T>(elementAt(i));
  return elements;
}

// The arrays that it hands out are on the device, and serve only the next check().
class Trial {
 public:
  explicit Trial(backend::Driver& driver);

  template <class T>
  T* given(const std::vector<T>& elements) {
    const size_t offset = reserve(elements.size() * sizeof(T));
    std::ranges::copy(elements, at<T>(pinned_, offset));
    return at<T>(resident_, offset);
  }

  template <class T>
  T* zeros(size_t length = 1) {
    return given(std::vector<T>(length));
  }

  // An array that the operation changes in place.
  template <class T>
  T* updated(const std::vector<T>& before, const std::vector<T>& after) {
    const T* const found = at<T>(pinned_, used_);
    isRight_.emplace_back([=] {
      return std::equal(after.begin(), after.end(), found, [](T a, T b) {
        if constexpr (std::is_floating_point_v<T>) return std::abs(a - b) < T{1} / 1000;
        return a == b;
      });
    });
    return given(before);
  }

  // An output. It starts out wrong in every element.
  template <class T>
  T* expected(const std::vector<T>& elements) {
    return updated(tabulate<T>(elements.size(), [&](uint32_t i) { return elements[i] == 0; }),
                   elements);
  }

  // Runs the operation, with `algorithm` forced if one is named. Throws DeviceUnavailable, which
  // names `what`, if an output is wrong.
  void check(std::string_view what, const Operation& operation, std::string_view algorithm = {});
  // The same, with the kernel that takes over at this crossover, however small the job is.
  void checkPast(const std::string& crossover, const Operation& operation) {
    driver_.tuning()->setCrossovers({{crossover, 0}});
    check(crossover, operation);
    driver_.tuning()->setCrossovers({});
  }

 private:
  using Block = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

  template <class T>
  static T* at(const Block& block, size_t offset) {
    return reinterpret_cast<T*>(block.get() + offset);
  }

  Block allocate(backend::Memory memory, size_t bytes);
  size_t reserve(size_t bytes);

  backend::Driver& driver_;
  Block pinned_;
  Block resident_;
  std::unique_ptr<backend::Queue> queue_;
  size_t used_ = 0;
  std::vector<std::function<bool()>> isRight_;
};

}  // namespace hipsort::gpu
