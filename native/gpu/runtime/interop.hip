#include "gpu/runtime/interop.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>

#include "common/error.h"
#include "gpu/runtime/queue.h"
#include "gpu/vendor/runtime_faults.h"

namespace hipsort::gpu {
namespace {

constexpr vendor::Status kSuccess = HIPSORT_API(Success);

// A runtime follows a stream's handle without checking it. Those up to 2 name its default streams.
bool couldBeStream(uint64_t handle) {
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return handle <= 2 || msync(reinterpret_cast<void*>(handle / page * page), 1, MS_ASYNC) == 0;
}

}  // namespace

size_t Interop::bytesOfAllocationFrom(const std::byte* data) {
  vendor::PointerAttributes attributes{};
  if (context_.attempt([&] { return HIPSORT_API(PointerGetAttributes)(&attributes, data); }) !=
          kSuccess ||
      attributes.type != HIPSORT_API(MemoryTypeDevice) || attributes.device != context_.ordinal()) {
    return 0;
  }
  void* base = nullptr;
  size_t bytes = 0;
  const vendor::Status status = context_.attempt(
      [&] { return vendor::allocationAround(data, context_.ordinal(), base, bytes); });
  return status == kSuccess ? static_cast<size_t>(static_cast<std::byte*>(base) + bytes - data) : 0;
}

// A pool that grows in place, as PyTorch's can, is several allocations end to end.
size_t Interop::bytesKnownFrom(const std::byte* data, size_t most) {
  size_t known = 0;
  for (size_t more = 1; known < most && more > 0; known += more) {
    more = bytesOfAllocationFrom(data + known);
  }
  return std::min(known, most);
}

backend::SharedHandle Interop::share(void* allocation) {
  HIPSORT_API(IpcMemHandle_t) handle{};
  const vendor::Status status =
      context_.attempt([&] { return HIPSORT_API(IpcGetMemHandle)(&handle, allocation); });
  if (status != kSuccess) {
    fail(ErrorCode::DeviceUnavailable, "this system can't share GPU memory between processes: the ",
         vendor::kRuntimeName, " runtime answered ", HIPSORT_API(GetErrorName)(status));
  }
  return std::bit_cast<backend::SharedHandle>(handle);
}

std::byte* Interop::openShared(const backend::SharedHandle& handle) {
  void* data = nullptr;
  const vendor::Status status = context_.attempt([&] {
    return HIPSORT_API(IpcOpenMemHandle)(&data, std::bit_cast<HIPSORT_API(IpcMemHandle_t)>(handle),
                                         HIPSORT_API(IpcMemLazyEnablePeerAccess));
  });
  if (status != kSuccess) {
    fail(ErrorCode::InvalidArgValue,
         "handle must come from another process that is still running, but the runtime answered ",
         HIPSORT_API(GetErrorName)(status));
  }
  return static_cast<std::byte*>(data);
}

void Interop::closeShared(void* data) noexcept {
  context_.releaseLater([data] { return HIPSORT_API(IpcCloseMemHandle)(data); });
}

std::unique_ptr<backend::Queue> Interop::borrowQueue(uint64_t handle) {
  const auto stream = vendor::streamOf(handle);
  HIPSORT_API(StreamCaptureStatus) capture{};
  if (!couldBeStream(handle) || context_.attempt([&] {
        return HIPSORT_API(StreamIsCapturing)(stream, &capture);
      }) != kSuccess) {
    fail(ErrorCode::InvalidArgValue, "handle must be a live stream of this device, but got 0x",
         std::hex, handle);
  }
  return std::make_unique<Queue>(context_, stream);
}

void Interop::expose(backend::Queue& queue,
                     const std::vector<std::shared_ptr<backend::Fence>>& fences) {
  if (vendor::kEventsNeedTheirStream) static_cast<Queue&>(queue).relayFences(fences);
}

uint64_t Interop::handleOf(backend::Queue& queue) {
  return reinterpret_cast<uint64_t>(static_cast<Queue&>(queue).stream());
}

// Asking about the default stream fails while another is being captured, and so would using it.
bool Interop::isCapturing(backend::Queue& queue) {
  HIPSORT_API(StreamCaptureStatus) capture{};
  const vendor::Status status = context_.attempt([&] {
    return HIPSORT_API(StreamIsCapturing)(static_cast<Queue&>(queue).stream(), &capture);
  });
  return status != kSuccess || capture != HIPSORT_API(StreamCaptureStatusNone);
}

}  // namespace hipsort::gpu
