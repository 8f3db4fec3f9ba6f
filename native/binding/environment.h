// What the addon keeps for one Node environment: the main thread, or a worker.
#pragma once

#include <napi.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binding/handles.h"
#include "binding/host_buffers.h"
#include "binding/promises.h"
#include "binding/typed_arrays.h"
#include "runtime/device.h"
#include "sampling/sampler.h"

namespace hipsort::binding {

class Recording;

// This environment's use of a device.
struct OpenDevice {
  Device* device = nullptr;
  std::shared_ptr<Stream> defaultStream;
  std::vector<std::weak_ptr<Stream>> otherStreams;
  std::string forcedAlgorithm;
  std::shared_ptr<Recording> recording;
  std::shared_ptr<ViewErrors> viewErrors = std::make_shared<ViewErrors>();

  void requireNotRecording(std::string_view what) const {
    if (!recording) return;
    fail(ErrorCode::NotRecordable, what,
         " can't be recorded; call it before record(), or between launches");
  }
};

struct StreamHandle {
  Device* device;
  std::shared_ptr<Stream> stream;
};

// V8 keeps a typed array of up to 64 bytes on its own heap, unless its address is asked for. That
// makes it several times cheaper, so such a result is computed here, and JavaScript copies it.
struct SmallResult {
  static constexpr size_t kMostBytes = 64;

  alignas(uint64_t) std::array<std::byte, kMostBytes> bytes;
  DType dtype;
  size_t length;
};

class Environment {
 public:
  static constexpr size_t kMostResults = 6;
  // A handle or zero, a dtype, a rank, and the shape. Or -1, a dtype, a length, and a SmallResult's
  // bytes.
  static constexpr size_t kResultNumbers = 3 + Shape::kMaxRank;
  static_assert(SmallResult::kMostBytes <= Shape::kMaxRank * sizeof(double));

  explicit Environment(Napi::Env env);
  static Environment& of(Napi::Env env) { return *env.GetInstanceData<Environment>(); }

  OpenDevice& readDevice(Napi::Value index);
  OpenDevice& opened(Device& device);

  Napi::Value addStream(Napi::Env env, OpenDevice& open, const std::shared_ptr<Stream>& stream);
  // Undefined gives the device's default stream.
  std::shared_ptr<Stream> readStream(Napi::Value handle, Device& device);

  // The same for new work, which a stream that its owner is capturing can't take.
  std::shared_ptr<Stream> readStreamForWork(Napi::Value handle, Device& device);
  Array readArray(Napi::Value handle, std::string_view name) const;
  Napi::Value addArray(Napi::Env env, Array array);
  void releaseArray(Napi::Value handle);
  // Tells the garbage collector how much native memory this thread's objects hold.
  void reportMemory(Napi::Env env);
  // Adds a call's new array, and describes it in `results`.
  void setResult(size_t slot, std::optional<Array> array);
  void setResult(size_t slot, const SmallResult& result);

  // lib/ops/operation.ts reads it after a call. Making objects here would take longer than the
  // call.
  Napi::Reference<Napi::Float64Array> results;
  Napi::FunctionReference errorFactory;
  Handles<StreamHandle> streams;
  Handles<std::shared_ptr<Recording>> graphs;
  Handles<std::shared_ptr<Sampler>> samplers;
  TypedArrays typedArrays;
  HostBuffers hostBuffers;
  Promises promises;

 private:
  std::map<const Device*, OpenDevice> devices_;
  Handles<Array> arrays_;
  int64_t reportedBytes_ = 0;
  double* resultNumbers_ = results.Value().Data();
};

}  // namespace hipsort::binding
