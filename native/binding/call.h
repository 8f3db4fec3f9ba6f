// One call of an operation. Typed arrays run now on the CPU; handles are queued on their device.
#pragma once

#include <napi.h>
#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "binding/environment.h"
#include "ops/call_site.h"

namespace hipsort::binding {

class Call : public CallSite {
 public:
  static constexpr size_t kMostOutputs = Environment::kMostResults;

  explicit Call(Napi::Env env) : env_(env), environment_(Environment::of(env)) {}

  Environment& environment() const { return environment_; }
  bool resident() const { return open_ != nullptr; }
  // Null for typed arrays.
  const OpenDevice* device() const { return open_; }

  // Whether the caller brought an array for this output.
  bool isGiven(Output output) const { return !results_.at(output.slot).given.IsEmpty(); }
  View make(Output output, DType dtype, const Shape& shape, const View* inPlace = nullptr) override;
  const void* carry(const void* data, size_t bytes) override;
  ErrorWord* errorWord(ErrorMessage message) override;
  // Uninitialised memory through which one piece of the call's work feeds the next.
  void* temporary(size_t bytes);
  // The same on the host, until the call returns.
  void* hostTemporary(size_t bytes);
  // State that the operation changes, and what keeps the memory that it points to alive.
  // `shareErrors` is as in Access.
  void update(Allocation& state, std::shared_ptr<void> owner,
              std::function<void(DeferredErrors&)> shareErrors);

  // Runs the work now on the host. On a device, all of a call's work is queued later, as one job.
  void run(const Work& work);
  // Gives the new typed arrays, one for each declared output. Environment::results gets resident
  // ones.
  Napi::Value finish();

 protected:
  // The call runs where this array lives.
  void place(Napi::Value array, std::string_view name, Napi::Value stream);
  // No JavaScript may run from here on, since it could take a typed array's memory away.
  View read(Napi::Value array, std::string_view name, std::optional<DType> dtype, bool isResident);
  Output declare(std::string_view name, Napi::Value given);

 private:
  struct Extent {
    std::string_view name;
    uintptr_t begin;
    uintptr_t end;
  };

  struct Result {
    Napi::Value given;  // Empty if the caller brought none.
    Napi::Value typedArray;
    std::optional<Array> array;
  };

  struct HostError {
    ErrorMessage message;
    ErrorWord word = 0;
  };

  View residentView(const Array& array, std::string_view name, std::optional<DType> dtype) const;
  View makeOnHost(Result& result, std::string_view name, DType dtype, const Shape& shape);
  View makeResident(Result& result, std::string_view name, DType dtype, const Shape& shape);
  void queue();

  Napi::Env env_;
  Environment& environment_;
  OpenDevice* open_ = nullptr;
  std::shared_ptr<Stream> stream_;
  Step step_;
  std::vector<backend::Task> laterTasks_;
  // An allocation would take a twentieth of a short call.
  alignas(Extent) std::array<std::byte, 512> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  std::pmr::list<HostError> hostErrors_{&memory_};
  std::pmr::vector<Extent> arrays_{&memory_};
  std::vector<std::shared_ptr<Allocation>> carried_;
  std::vector<std::unique_ptr<std::byte[]>> hostTemporaries_;
  size_t outputCount_ = 0;
  std::array<Result, kMostOutputs> results_;
};

}  // namespace hipsort::binding
