// Finds the GPUs, and opens one as a driver.
#include "runtime/backend.h"

#include <cstdlib>
#include <optional>
#include <set>

#include "common/error.h"
#include "gpu/ops/prepare.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/interop.h"
#include "gpu/runtime/queue.h"
#include "gpu/runtime/replay.h"
#include "gpu/runtime/tuning.h"
#include "gpu/self_test/self_test.h"
#include "gpu/vendor/runtime_faults.h"

// A HIP build lists its targets here. CUDA needs none, since its GPUs don't disable each other.
#ifndef HIPSORT_AMD_TARGETS
#define HIPSORT_AMD_TARGETS ""
#endif

namespace hipsort::backend {
namespace {

using gpu::Context;
namespace vendor = gpu::vendor;

// Its attributes tell whether the addon has code for a GPU.
__global__ void probeKernel() {}

vendor::Status probe(HIPSORT_API(FuncAttributes) & attributes) {
  return HIPSORT_API(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(probeKernel));
}

vendor::Properties propertiesOf(Context& context, int ordinal) {
  vendor::Properties properties{};
  context.call("reading the device's properties",
               [&] { return HIPSORT_API(GetDeviceProperties)(&properties, ordinal); });
  return properties;
}

bool usesRuntimeGraphs(Context& context) {
  const char* variable = std::getenv("HIPSORT_GRAPHS");
  const std::string_view choice = variable != nullptr ? variable : "";
  if (choice == "runtime" || choice == "queue") return choice == "runtime";
  if (!choice.empty()) {
    fail(ErrorCode::InvalidArgValue, "HIPSORT_GRAPHS must be 'runtime' or 'queue', but got '",
         choice, "'");
  }
  int version = 0;
  context.call("reading the version", [&] { return HIPSORT_API(RuntimeGetVersion)(&version); });
  return vendor::graphsAreRight(version);
}

class GpuDriver final : public Driver {
 public:
  explicit GpuDriver(int ordinal) : context_(ordinal) {
    const vendor::Properties properties = propertiesOf(context_, ordinal);
    tuning_.emplace(properties.multiProcessorCount, properties.warpSize,
                    vendor::archOf(properties));
    HIPSORT_API(FuncAttributes) attributes{};
    context_.call("loading the kernels", [&] { return probe(attributes); });
    kernelsCanStartEarly_ = vendor::canStartEarly(attributes);
  }

  bool sharesHostMemory() const override { return false; }
  void requireAlive() override { context_.requireAlive(); }

  void* allocate(Memory memory, size_t bytes) override {
    context_.requireAlive();
    const Context::Scope scope(context_);
    void* data = nullptr;
    const vendor::Status status = memory == Memory::Pinned ? vendor::allocatePinned(&data, bytes)
                                                           : HIPSORT_API(Malloc)(&data, bytes);
    if (status == HIPSORT_API(ErrorMemoryAllocation)) {
      gpu::clearLastError();
      return nullptr;
    }
    context_.check(status, "an allocation");
    return data;
  }

  void release(Memory memory, void* data) noexcept override {
    const Context::Scope scope(context_);
    static_cast<void>(memory == Memory::Pinned ? vendor::freePinned(data)
                                               : HIPSORT_API(Free)(data));
  }

  size_t freeBytes() override {
    size_t free = 0;
    size_t total = 0;
    context_.call("reading free memory", [&] { return HIPSORT_API(MemGetInfo)(&free, &total); });
    return free;
  }

  std::unique_ptr<Queue> createQueue() override {
    return std::make_unique<gpu::Queue>(context_, kernelsCanStartEarly_);
  }

  std::shared_ptr<Replay> record(const std::function<void(Queue&)>& enqueue) override {
    if (!usesRuntimeGraphs_) return nullptr;
    gpu::Queue queue(context_, kernelsCanStartEarly_);
    return std::make_shared<gpu::Replay>(context_, queue, enqueue);
  }

  Interop* interop() override { return &interop_; }
  Tuning* tuning() override { return &*tuning_; }

  Task prepare(const Work& work, Preparation preparation) override {
    const gpu::Target target{context_, tuning_->hardware(), preparation.algorithm,
                             preparation.recorded};
    gpu::Task task = work.visit([&](const auto& op) { return gpu::prepare(op, target); });
    return {task.scratchBytes,
            [enqueue = std::move(task.enqueue)](Queue& queue, std::byte* scratch) {
              enqueue(static_cast<gpu::Queue&>(queue), scratch);
            }};
  }

 private:
  Context context_;
  gpu::Interop interop_{context_};
  std::optional<gpu::Tuning> tuning_;
  bool kernelsCanStartEarly_ = false;
  bool usesRuntimeGraphs_ = usesRuntimeGraphs(context_);
};

DeviceInfo describe(int ordinal) {
  DeviceInfo info;
  try {
    Context context(ordinal);
    const vendor::Properties properties = propertiesOf(context, ordinal);
    info = {properties.name,
            vendor::archOf(properties),
            properties.totalGlobalMem,
            properties.integrated != 0,
            {}};
  } catch (const Error& error) {
    info.problem = error.what();
  }
  return info;
}

bool isBuiltFor(const DeviceInfo& info) {
  return std::string_view("," HIPSORT_AMD_TARGETS ",").find(concat(",", info.arch, ",")) !=
         std::string_view::npos;
}

// In ROCm, a visible GPU without code can disable those after it, so the two are told apart.
void refuseDevicesWithoutCode(std::vector<DeviceInfo>& devices) {
  std::set<std::string> seen{""};
  std::string targets;
  std::string withoutCode;
  for (int ordinal = 0; const DeviceInfo& info : devices) {
    if (seen.insert(info.arch).second) targets += (targets.empty() ? "" : ",") + info.arch;
    if (!info.arch.empty() && !isBuiltFor(info)) {
      withoutCode +=
          concat(withoutCode.empty() ? "" : " and ", "GPU ", ordinal, " (", info.arch, ")");
    }
    ++ordinal;
  }
  for (int ordinal = 0; DeviceInfo & info : devices) {
    const Context context(ordinal++);
    const Context::Scope scope(context);
    HIPSORT_API(FuncAttributes) attributes{};
    const vendor::Status status = probe(attributes);
    gpu::clearLastError();
    if (status == HIPSORT_API(Success) || !info.problem.empty()) continue;
    const bool isDisabled = isBuiltFor(info) && !withoutCode.empty();
    const std::string cause = isDisabled
                                  ? concat("disabled by another GPU: there is code for this ",
                                           info.arch, ", but none for ", withoutCode)
                                  : concat("no code for this GPU: ", info.name, " (", info.arch,
                                           ") gave ", HIPSORT_API(GetErrorName)(status));
    info.problem =
        concat(cause, ". Run `HIPSORT_GPU_TARGETS=", targets, " npx hipsort build`, or hide ",
               isDisabled ? withoutCode : "this GPU", " with ", vendor::kVisibleDevicesVariable);
  }
}

}  // namespace

Survey survey() {
  Survey found;
  found.versions["built"] = vendor::versionText(vendor::kBuiltVersion);
  found.versions["cub"] = concat(HIPSORT_CUB_LEVEL / 100000, ".", HIPSORT_CUB_LEVEL / 100 % 1000);
  int version = 0;
  if (HIPSORT_API(RuntimeGetVersion)(&version) == HIPSORT_API(Success)) {
    found.versions["runtime"] = vendor::versionText(version);
  }
  int count = 0;
  const vendor::Status status = HIPSORT_API(GetDeviceCount)(&count);
  gpu::clearLastError();
  if (status == HIPSORT_API(ErrorInsufficientDriver)) {
    found.problem =
        concat("no runtime: the GPU driver is missing, or too old for ", vendor::kRuntimeName, " ",
               found.versions["built"], ". Install a newer one");
  } else if (status != HIPSORT_API(Success) || count == 0) {
    // lib/runtime/hardware.ts adds the cause and the cure.
    found.problem = concat("no GPU: the ", vendor::kRuntimeName, " runtime loaded, and answered ",
                           HIPSORT_API(GetErrorName)(status));
  } else {
    for (int ordinal = 0; ordinal < count; ++ordinal) found.devices.push_back(describe(ordinal));
    refuseDevicesWithoutCode(found.devices);
  }
  return found;
}

std::unique_ptr<Driver> open(size_t index) {
  auto driver = std::make_unique<GpuDriver>(static_cast<int>(index));
  if constexpr (vendor::kNeedsSelfTest) gpu::requireRightAnswers(*driver);
  return driver;
}

void runOnHost(const Work& /*work*/) {
  fail(ErrorCode::InvalidArgType, "a GPU's addon takes DeviceArrays, not typed arrays");
}

}  // namespace hipsort::backend
