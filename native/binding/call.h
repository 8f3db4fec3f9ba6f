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

#include "binding/device_job.h"
#include "ops/call_site.h"
#include "ops/masked.h"

namespace hipsort::binding {

// Which host buffers a GPU replaces by copies. JavaScript could change one between two reads, and
// so lead a kernel out of bounds. A copy also crosses the bus only once.
enum class Copies : uint8_t { Options, OptionsAndOutputs, All };

class Call : public CallSite {
 public:
  static constexpr size_t kMostOutputs = Environment::kMostResults;

  explicit Call(Napi::Env env) : env_(env), environment_(Environment::of(env)) {}

  Environment& environment() const { return environment_; }
  bool resident() const { return job_.has_value(); }
  // Null for typed arrays.
  const OpenDevice* device() const { return job_ ? &job_->open() : nullptr; }

  // Whether the caller brought an array for this output.
  bool isGiven(Output output) const { return given_.at(output.slot) != nullptr; }
  View make(Output output, DType dtype, const Shape& shape, const View* inPlace = nullptr) override;
  const void* snapshot(const void* data, size_t bytes) override;
  ErrorWord* errorWord(ErrorMessage message) override;
  // Uninitialised memory through which one piece of the call's work feeds the next.
  void* temporary(size_t bytes);
  // The same on the host, until the call returns.
  void* hostTemporary(size_t bytes) { return host_.temporary(bytes); }
  // State that the operation changes, and what keeps the memory that it points to alive.
  // `shareErrors` is as in Access.
  void update(Allocation& state, std::shared_ptr<void> owner,
              std::function<void(DeferredErrors&)> shareErrors);
  // Sets Step::revision.
  void reviseWith(std::function<unsigned()> revision);

  // Runs the work now on the host. On a device, all of a call's work is queued later, as one job.
  void run(const Work& work);
  // Like run(), for work that depends on the inputs' validity. part(pipeline) adds that work. A
  // graph calls it again whenever that changes, so it must hold copies of all that it uses.
  template <class Part>
  void plan(Part&& part) {
    if (resident()) return job_->plan(std::forward<Part>(part));
    part(host_);
    throwHostErrors();
  }
  // Only for typed arrays.
  Pipeline& hostPipeline() { return host_; }
  // Without this, an argument that may hold nulls or padding is refused.
  void acceptValidity() { acceptsValidity_ = true; }
  void setCopies(Copies copies) { copies_ = copies; }
  // Gives the new typed arrays, one for each declared output. Environment::results gets the
  // small and the resident ones.
  Napi::Value finish();

 protected:
  // The call runs where this array lives.
  void place(Napi::Value array, std::string_view name, Napi::Value stream);
  // No JavaScript may run from here on, since it could take a typed array's memory away.
  View read(Napi::Value array, std::string_view name, std::optional<DType> dtype, bool isResident);
  void copyIfHostBuffer(View& view);
  Output declare(std::string_view name, Napi::Value given);

 private:
  struct AddressRange {
    std::string_view name;
    uintptr_t begin;
    uintptr_t end;
  };

  struct HostError {
    ErrorMessage message;
    ErrorWord word = 0;
  };

  void throwHostErrors() const;
  bool isHostBufferOnGpu(const View& view) const;
  View residentView(const Array& array, std::string_view name, std::optional<DType> dtype) const;
  View makeOnHost(Output output, DType dtype, const Shape& shape);
  View makeResident(Output output, DType dtype, const Shape& shape);

  Napi::Env env_;
  Environment& environment_;
  std::optional<DeviceJob> job_;
  std::optional<std::array<std::optional<Array>, kMostOutputs>> newArrays_;
  bool acceptsValidity_ = false;
  Copies copies_ = Copies::Options;
  std::vector<FillMasked> copiesBack_;  // To the outputs that are host buffers.
  // An arena for the next two lists, since a heap allocation would take 5% of a short call.
  alignas(AddressRange) std::array<std::byte, 512> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  std::pmr::list<HostError> hostErrors_{&memory_};
  std::pmr::vector<AddressRange> arrays_{&memory_};
  HostPipeline host_;
  size_t outputCount_ = 0;
  // For each output, the caller's array or a new typed array. The other is null.
  std::array<napi_value, kMostOutputs> given_{};
  std::array<napi_value, kMostOutputs> made_{};
  std::array<SmallResult, kMostOutputs> small_;
  unsigned smallBits_ = 0;  // Which of them are in use.
};

}  // namespace hipsort::binding
