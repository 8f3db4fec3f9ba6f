// The CPU as a device: each queue is a thread that runs its commands in order.
#include "runtime/backend.h"

#include <sys/utsname.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <mutex>
#include <thread>

#include "common/error.h"
#include "common/host_memory.h"
#include "cpu/ops/prepare.h"
#include "cpu/runtime/task.h"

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

// Owned by its thread too, so that commands outlive their queue and nobody has to join.
class Commands : public std::enable_shared_from_this<Commands> {
 public:
  void push(std::function<void()> command) {
    const std::lock_guard lock(mutex_);
    if (!serving_) std::thread([self = shared_from_this()] { self->serve(); }).detach();
    serving_ = true;
    waiting_.push_back(std::move(command));
    added_.notify_one();
  }

 private:
  void serve() {
    constexpr std::chrono::seconds kLinger{1};
    std::unique_lock lock(mutex_);
    while (added_.wait_for(lock, kLinger, [&] { return !waiting_.empty(); })) {
      const std::function<void()> command = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      command();
      lock.lock();
    }
    serving_ = false;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::function<void()>> waiting_;
  bool serving_ = false;
};

class CpuQueue final : public Queue {
 public:
  void copy(void* to, const void* from, size_t bytes) override {
    call([=] { copyOnHost(to, from, bytes); });
  }

  void zero(void* data, size_t bytes) override {
    call([=] { std::memset(data, 0, bytes); });
  }

  void call(std::function<void()> function) override { commands_->push(std::move(function)); }

  std::shared_ptr<Fence> fence(Timed /*timed*/) override {
    auto fence = std::make_shared<CpuFence>();
    call([fence] { fence->pass(); });
    return fence;
  }

  void await(const std::shared_ptr<Fence>& fence) override {
    call([fence] { fence->wait(); });
  }

 private:
  std::shared_ptr<Commands> commands_ = std::make_shared<Commands>();
};

class CpuReplay final : public Replay {
 public:
  explicit CpuReplay(std::function<void(Queue&)> enqueue) : enqueue_(std::move(enqueue)) {}
  void launch(Queue& queue) override { enqueue_(queue); }

 private:
  std::function<void(Queue&)> enqueue_;
};

// The text after the colon on the first line of a /proc file that starts with `key`.
std::string procField(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

class CpuDriver final : public Driver {
 public:
  bool sharesHostMemory() const override { return true; }
  void requireAlive() override {}

  void* allocate(Memory /*memory*/, size_t bytes) override {
    return std::aligned_alloc(kAlignment, bytes);
  }

  void release(Memory /*memory*/, void* data) noexcept override { std::free(data); }

  size_t freeBytes() override {
    return std::strtoull(procField("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10) << 10;
  }

  std::unique_ptr<Queue> createQueue() override { return std::make_unique<CpuQueue>(); }

  std::shared_ptr<Replay> record(std::function<void(Queue&)> enqueue) override {
    return std::make_shared<CpuReplay>(std::move(enqueue));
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
  utsname system{};
  uname(&system);
  const std::string model = procField("/proc/cpuinfo", "model name");
  DeviceInfo info;
  info.name = model.empty() ? concat(system.machine, " CPU") : model;
  info.arch = cpu::instructionSet();
  info.memoryBytes = hostMemoryBytes();
  return {{info}, {}, {}};
}

std::unique_ptr<Driver> open(size_t /*index*/) { return std::make_unique<CpuDriver>(); }

void runOnHost(const Work& work) {
  const cpu::Task task = work.visit([](const auto& op) { return cpu::prepare(op); });
  // Even malloc takes a tenth of a short call.
  alignas(cpu::kScratchAlignment) std::byte little[16 << 10];
  if (task.scratchBytes <= sizeof little) return task.run(little);
  // A plain allocation, aligned by hand, is several times quicker than an aligned one.
  size_t space = task.scratchBytes + cpu::kScratchAlignment;
  const std::unique_ptr<void, decltype(&std::free)> memory(std::malloc(space), std::free);
  if (!memory) {
    fail(ErrorCode::OutOfMemory, "out of host memory: wanted ", space, " bytes of scratch");
  }
  void* scratch = memory.get();
  std::align(cpu::kScratchAlignment, task.scratchBytes, scratch, space);
  task.run(static_cast<std::byte*>(scratch));
}

}  // namespace hipsort::backend
