// Runs a job of hipsort/arrow over typed arrays: at once, in the background, or in steps.
#pragma once

#include <napi.h>

#include <functional>
#include <vector>

#include "tables/column.h"
#include "tables/tasks.h"

namespace hipsort::binding {

// The call takes one object, and gives the job's result. A long job also has `stop`, a Uint8Array
// whose first byte ends it once it is set. It runs on other threads, and the call gives a promise.
// If the memory of its arrays can't be retained, the call gives a function that does one step.
class TableJob {
 public:
  using Work = std::function<size_t(const tables::Tasks&)>;

  struct Input {
    Napi::TypedArray array;
    tables::Buffer buffer;
  };

  explicit TableJob(const Napi::CallbackInfo& info);

  Napi::Value operator[](const char* name) const { return arguments_.Get(name); }

  // A typed array that stays valid while the job runs. Undefined gives an empty one.
  tables::Buffer buffer(Napi::Value value, std::string_view name);
  tables::Buffer buffer(const char* name) { return buffer((*this)[name], name); }

  // The same, for one that has exactly `length` elements and that the job is about to fill.
  template <class T>
  std::span<T> output(const char* name, size_t length) {
    return outputBytes(name, length * sizeof(T)).template as<T>();
  }
  template <class T>
  std::span<T> optionalOutput(const char* name, size_t length) {
    return (*this)[name].IsUndefined() ? std::span<T>() : output<T>(name, length);
  }
  tables::Buffer outputBytes(const char* name, size_t bytes);

  Napi::Value run(Work work);

 private:
  Napi::Object arguments_;
  bool isLong_;
  std::vector<Input> inputs_;
};

}  // namespace hipsort::binding
