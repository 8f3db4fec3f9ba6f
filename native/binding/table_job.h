// Runs a job of hipsort/arrow over typed arrays, on the spot or off the event loop.
#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <vector>

#include "tables/column.h"
#include "tables/tasks.h"

namespace hipsort::binding {

// The call takes one object. If that has `stop`, a Uint8Array whose first byte ends the job once it
// is set, the job runs on other threads, and the call gives a promise.
class TableJob {
 public:
  using Work = std::function<size_t(const tables::Tasks&)>;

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
  bool background_;
  std::vector<std::shared_ptr<void>> memory_;
};

}  // namespace hipsort::binding
