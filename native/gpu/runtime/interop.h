// The runtime's side of borrowing and lending. A bad pointer or handle never loses the device.
#pragma once

#include "gpu/runtime/context.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

class Interop final : public backend::Interop {
 public:
  explicit Interop(Context& context) : context_(context) {}

  size_t bytesKnownFrom(const std::byte* data, size_t most) override;
  backend::SharedHandle share(void* allocation) override;
  std::byte* openShared(const backend::SharedHandle& handle) override;
  void closeShared(void* data) noexcept override;

  std::unique_ptr<backend::Queue> borrowQueue(uint64_t handle) override;
  void expose(backend::Queue& queue,
              const std::vector<std::shared_ptr<backend::Fence>>& fences) override;
  uint64_t handleOf(backend::Queue& queue) override;
  bool isCapturing(backend::Queue& queue) override;

 private:
  size_t bytesOfAllocationFrom(const std::byte* data);

  Context& context_;
};

}  // namespace hipsort::gpu
