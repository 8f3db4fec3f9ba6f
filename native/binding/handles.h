// JavaScript holds native objects as numbers that are never reused. A stale or made-up one is an
// error rather than a wild pointer, and disposing needs no finalizer to run.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "common/error.h"

namespace hipsort::binding {

template <class T>
class Handles {
 public:
  double add(T object) {
    objects_.emplace(++last_, std::move(object));
    return last_;
  }

  const T& get(double handle, std::string_view name) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) fail(ErrorCode::Disposed, name, " was used after dispose()");
    return found->second;
  }

  std::optional<T> remove(double handle) {
    auto node = objects_.extract(handle);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

 private:
  std::unordered_map<double, T> objects_;
  double last_ = 0;
};

}  // namespace hipsort::binding
