// A runtime stream, and how kernels get onto it.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "gpu/runtime/context.h"
#include "gpu/vendor/vendor.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

struct Grid {
  size_t blocks;
  unsigned threads;
  size_t sharedBytes = 0;
};

// Every kernel's first parameter. A grid that is too large for one launch takes several.
struct Launch {
  size_t firstBlock;
  HIPSORT_DEVICE size_t block() const { return firstBlock + blockIdx.x; }
};

class Queue final : public backend::Queue {
 public:
  Queue(Context& context, bool kernelsCanStartEarly);
  // Over a stream that stays its owner's.
  Queue(Context& context, vendor::Stream borrowed)
      : context_(context), owned_(false), stream_(borrowed) {}
  ~Queue() override;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void copy(void* to, const void* from, size_t bytes) override;
  void zero(void* data, size_t bytes) override;
  void call(std::function<void()> function) override;
  std::shared_ptr<backend::Fence> fence(backend::Timed timed) override;
  void await(const std::shared_ptr<backend::Fence>& fence) override;

  vendor::Stream stream() const { return stream_; }
  // Moves these fences, and all later ones, to a stream that nobody else knows.
  void relayFences(const std::vector<std::shared_ptr<backend::Fence>>& fences);

  // Runs `runtimeCall(stream)`, which gives a status.
  template <class Call>
  void onStream(const char* what, const Call& runtimeCall) {
    context_.call(what, [&] {
      clearLastError();
      return runtimeCall(stream_);
    });
  }

  template <class... Parameters>
  void launch(void (*kernel)(Launch, Parameters...), const Grid& grid,
              std::type_identity_t<Parameters>... arguments) {
    start(kernel, grid, false, arguments...);
  }

  // For a kernel that calls awaitPreviousKernel() before it touches global memory. Where the GPU
  // can, its launch overlaps the kernel ahead of it.
  template <class... Parameters>
  void launchDependent(void (*kernel)(Launch, Parameters...), const Grid& grid,
                       std::type_identity_t<Parameters>... arguments) {
    start(kernel, grid, kernelsCanStartEarly_, arguments...);
  }

 private:
  void relay(vendor::Event event);

  template <class... Parameters>
  void start(void (*kernel)(Launch, Parameters...), const Grid& grid, bool early,
             Parameters... arguments) {
    const size_t mostBlocks = UINT32_MAX / grid.threads;  // AMD counts a grid's threads in 32 bits.
    for (size_t first = 0; first < grid.blocks; first += mostBlocks) {
      const vendor::LaunchShape shape{
          static_cast<unsigned>(std::min(grid.blocks - first, mostBlocks)), grid.threads,
          grid.sharedBytes, early};
      onStream("a kernel launch", [&](vendor::Stream stream) {
        return vendor::launch(kernel, shape, stream, Launch{first}, arguments...);
      });
    }
  }

  Context& context_;
  bool kernelsCanStartEarly_ = false;
  bool owned_ = true;
  vendor::Stream stream_ = nullptr;
  std::unique_ptr<Queue> relay_;
};

}  // namespace hipsort::gpu
