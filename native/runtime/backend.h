// The seam between the core and the one backend that an addon links with.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hipsort {
struct Work;  // In ops/operation.h, which grows with every operation.
}

namespace hipsort::backend {

// Every allocation starts at a multiple of this, and is a multiple of it long.
inline constexpr size_t kAlignment = 256;

// A point in a queue. Safe to use from any thread. Each call throws once the device is lost.
class Fence {
 public:
  virtual ~Fence() = default;
  virtual bool reached() = 0;
  virtual void wait() = 0;
  // Both fences must be timed and reached.
  virtual double microsecondsSince(const Fence& start) = 0;
};

enum class Timed : bool { No, Yes };

// Runs commands in order, without making the caller wait. Commands outlive their queue.
class Queue {
 public:
  virtual ~Queue() = default;
  // Each side is device or pinned memory.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void zero(void* data, size_t bytes) = 0;
  // `function` runs on a host thread. It must not throw or use the backend.
  virtual void call(std::function<void()> function) = 0;
  virtual std::shared_ptr<Fence> fence(Timed timed) = 0;
  virtual void await(const std::shared_ptr<Fence>& fence) = 0;
};

// Commands that were recorded once. It must outlive its launches.
class Replay {
 public:
  virtual ~Replay() = default;
  virtual void launch(Queue& queue) = 0;
};

// An operation with its algorithm chosen and its scratch sized, ready for any queue of its driver.
struct Task {
  size_t scratchBytes = 0;
  std::function<void(Queue&, std::byte* scratch)> enqueue;
};

// The second starts when the first is done, so they share their scratch.
template <class AnyTask>
AnyTask inSequence(AnyTask first, std::type_identity_t<AnyTask> second) {
  const size_t scratchBytes = std::max(first.scratchBytes, second.scratchBytes);
  return {scratchBytes,
          [first = std::move(first), second = std::move(second)](auto& queue, std::byte* scratch) {
            first.enqueue(queue, scratch);
            second.enqueue(queue, scratch);
          }};
}

struct Preparation {
  std::string_view algorithm;  // Tests and benchmarks name one; empty leaves it to the backend.
  bool recorded = false;       // If so, the task may not wait for the device while it is queued.
};

enum class Memory : uint8_t { Device, Pinned };

using SharedHandle = std::array<std::byte, 64>;

// How a GPU exchanges memory and streams with other addons and processes.
class Interop {
 public:
  virtual ~Interop() = default;
  // How many bytes from `data` on, up to `most`, are this device's memory.
  virtual size_t bytesKnownFrom(const std::byte* data, size_t most) = 0;
  virtual SharedHandle share(void* allocation) = 0;
  virtual std::byte* openShared(const SharedHandle& handle) = 0;
  virtual void closeShared(void* data) noexcept = 0;

  virtual std::unique_ptr<Queue> borrowQueue(uint64_t handle) = 0;
  // From now on, others may capture the queue or destroy it. The fences that it has made, and
  // those to come, must work all the same.
  virtual void expose(Queue& queue, const std::vector<std::shared_ptr<Fence>>& fences) = 0;
  virtual uint64_t handleOf(Queue& queue) = 0;
  virtual bool isCapturing(Queue& queue) = 0;
};

// The numbers by which a GPU's planner chooses its kernels. Safe to use from any thread.
class Tuning {
 public:
  // Top-k of rows, or with k at the width, their argsort.
  struct JobShape {
    size_t rows;
    size_t width;
    size_t k;
    size_t keyBytes;
  };

  using Sizes = std::map<std::string, double>;

  virtual ~Tuning() = default;
  virtual std::vector<double> costs() = 0;
  // An empty list brings back the built-in table.
  virtual void setCosts(std::span<const double> costs) = 0;
  // The sizes from which one kernel takes over from another, by name.
  virtual Sizes crossovers() = 0;
  // Those left out get their built-in values.
  virtual void setCrossovers(const Sizes& named) = 0;
  // For a choice that is made before an operation is prepared.
  virtual bool reaches(std::string_view crossover, double size) = 0;
  // The size that was last held against a crossover, or 0 if none was since the last call.
  virtual double takeAskedSize(std::string_view crossover) = 0;
  // Plans as if the GPU had this many compute units, or with 0 its own number. For the doctor.
  virtual void setComputeUnits(unsigned count) = 0;
  // An algorithm's estimated time is the dot product of these and costs(). They are infinite where
  // it would not be chosen.
  virtual std::vector<double> factors(const JobShape& job, std::string_view algorithm) = 0;
};

// One open device. Safe to use from any thread.
class Driver {
 public:
  virtual ~Driver() = default;
  // Whether the host may read and write Memory::Device directly.
  virtual bool sharesHostMemory() const = 0;
  // Throws once the device is lost.
  virtual void requireAlive() = 0;
  // Null when memory is short.
  virtual void* allocate(Memory memory, size_t bytes) = 0;
  virtual void release(Memory memory, void* data) noexcept = 0;
  virtual size_t freeBytes() = 0;
  virtual std::unique_ptr<Queue> createQueue() = 0;
  virtual Task prepare(const Work& work, Preparation preparation) = 0;
  // `enqueue` may only zero, copy and queue recorded tasks. Null where the driver has no graphs
  // that can be trusted: the caller then queues the commands again at each launch.
  virtual std::shared_ptr<Replay> record(const std::function<void(Queue&)>& enqueue) = 0;
  // Both are null for the CPU.
  virtual Interop* interop() = 0;
  virtual Tuning* tuning() { return nullptr; }
};

struct DeviceInfo {
  std::string name;
  std::string arch;
  size_t memoryBytes = 0;
  bool integrated = false;
  std::string problem;  // Why it can't be used; empty if it can.
};

struct Survey {
  std::vector<DeviceInfo> devices;
  std::string problem;  // Why there are no devices.
  std::map<std::string, std::string> versions;
};

// Each backend defines these three.
Survey survey();
std::unique_ptr<Driver> open(size_t index);
// Runs an operation on the caller's own memory and thread. Only the CPU backend can.
void runOnHost(const Work& work);

}  // namespace hipsort::backend
