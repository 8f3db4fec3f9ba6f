// The CPU as a device: each queue is a thread that runs its commands in order.
#include "runtime/backend.h"

#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <new>

#include "common/error.h"
#include "common/host_memory.h"
#include "common/serial_thread.h"
#include "common/system.h"
#include "cpu/ops/prepare.h"
#include "cpu/runtime/task.h"
#include "runtime/device.h"

namespace hipsort::backend {
namespace {

class CpuFence final : public Fence {
 public:
  void pass() {
    const std::lock_guard lock(mutex_);
    time_ = std::chrono::steady_clock::now();
    passed_ = true;
    changed_.notify_all();
  }

  bool reached() override {
    const std::lock_guard lock(mutex_);
    return passed_;
  }

  void wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return passed_; });
  }

  double microsecondsSince(const Fence& start) override {
    const auto elapsed = time_ - static_cast<const CpuFence&>(start).time_;
    return std::chrono::duration<double, std::micro>(elapsed).count();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool passed_ = false;
  std::chrono::steady_clock::time_point time_;
};

class CpuQueue final : public Queue {
 public:
  void copy(void* to, const void* from, size_t bytes) override {
    call([=] { copyOnHost(to, from, bytes); });
  }

  void zero(void* data, size_t bytes) override {
    call([=] { std::memset(data, 0, bytes); });
  }

  void call(std::function<void()> function) override { thread_.push(std::move(function)); }

  std::shared_ptr<Fence> fence(Timed /*timed*/) override {
    auto fence = std::make_shared<CpuFence>();
    call([fence] { fence->pass(); });
    return fence;
  }

  void await(const std::shared_ptr<Fence>& fence) override {
    call([fence] { fence->wait(); });
  }

 private:
  SerialThread thread_;
};

class CpuDriver final : public Driver {
 public:
  bool sharesHostMemory() const override { return true; }
  void requireAlive() override {}

  void* allocate(Memory /*memory*/, size_t bytes) override {
    void* data = operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    if (data != nullptr) preferHugePages(data, bytes);
    return data;
  }

  void release(Memory /*memory*/, void* data) noexcept override {
    operator delete(data, std::align_val_t{kAlignment});
  }

  size_t freeBytes() override { return os::freeMemoryBytes(); }

  std::unique_ptr<Queue> createQueue() override { return std::make_unique<CpuQueue>(); }

  std::shared_ptr<Replay> record(const std::function<void(Queue&)>& /*enqueue*/) override {
    return nullptr;
  }

  Interop* interop() override { return nullptr; }

  Task prepare(const Work& work, Preparation preparation) override {
    if (!preparation.algorithm.empty()) {
      fail(ErrorCode::InvalidArgValue, "the CPU has no algorithm named '", preparation.algorithm,
           "'");
    }
    cpu::Task task = work.visit([](const auto& op) { return cpu::prepare(op); });
    return {task.scratchBytes, [run = std::move(task.run)](Queue& queue, std::byte* scratch) {
              queue.call([=] { run(scratch); });
            }};
  }
};

}  // namespace

Survey survey() {
  DeviceInfo info;
  info.name = os::processorName();
  if (info.name.empty()) info.name = "CPU";
  info.arch = cpu::instructionSet();
  info.memoryBytes = os::memoryBytes();
  return {{info}, {}, {}};
}

std::unique_ptr<Driver> open(size_t /*index*/) { return std::make_unique<CpuDriver>(); }

void runOnHost(const Work& work) {
  const cpu::Task task = work.visit([](const auto& op) { return cpu::prepare(op); });
  CallMemory scratch = takeCallMemory(task.scratchBytes);
  if (!scratch) {
    Device::trimAll();
    scratch = takeCallMemory(task.scratchBytes);
  }
  if (!scratch) {
    fail(ErrorCode::OutOfMemory, "out of host memory: wanted ", task.scratchBytes,
         " bytes of scratch");
  }
  task.run(scratch.get());
}

}  // namespace hipsort::backend
