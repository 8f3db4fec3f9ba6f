#include "gpu/runtime/queue.h"

#include <chrono>
#include <thread>

#include "common/portable.h"

namespace hipsort::gpu {
namespace {

// A step's tokens reach the host microseconds sooner this way than through a copy engine.
constexpr unsigned kShortCopyWords = 256;

__global__ void __launch_bounds__(kShortCopyWords)
    shortCopyKernel(Launch /*launch*/, uint32_t* to, const uint32_t* from, size_t words) {
  vendor::awaitPreviousKernel();
  if (threadIdx.x < words) to[threadIdx.x] = from[threadIdx.x];
}

constexpr unsigned kZeroThreads = 256;
constexpr size_t kZeroBytesPerBlock = 64 << 10;

// In place of the runtime's memset, which ROCm 7.0 replays with the wrong pattern.
__global__ void __launch_bounds__(kZeroThreads)
    zeroKernel(Launch launch, uint8_t* data, size_t bytes) {
  const size_t first = launch.block() * kZeroBytesPerBlock;
  const size_t count = bytes - first < kZeroBytesPerBlock ? bytes - first : kZeroBytesPerBlock;
  data += first;
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  const bool aligned = reinterpret_cast<uintptr_t>(data) % sizeof(uint4) == 0;
  const size_t vectors = aligned ? count / sizeof(uint4) : 0;
  for (size_t i = threadIdx.x; i < vectors; i += kZeroThreads) {
    reinterpret_cast<uint4*>(data)[i] = uint4{0, 0, 0, 0};
  }
  for (size_t i = vectors * sizeof(uint4) + threadIdx.x; i < count; i += kZeroThreads) data[i] = 0;
}

class EventFence final : public backend::Fence {
 public:
  EventFence(Context& context, backend::Timed timed) : context_(context) {
    const unsigned flags =
        timed == backend::Timed::Yes ? HIPSORT_API(EventDefault) : HIPSORT_API(EventDisableTiming);
    context_.call("creating an event",
                  [&] { return HIPSORT_API(EventCreateWithFlags)(&event_, flags); });
  }

  ~EventFence() override {
    const Context::Scope scope(context_);
    static_cast<void>(HIPSORT_API(EventDestroy)(event_));
  }

  EventFence(const EventFence&) = delete;
  EventFence& operator=(const EventFence&) = delete;

  vendor::Event event() const { return event_; }

  bool reached() override {
    bool ready = true;
    context_.call("queued work", [&] {
      const vendor::Status status = HIPSORT_API(EventQuery)(event_);
      ready = status != HIPSORT_API(ErrorNotReady);
      return ready ? status : HIPSORT_API(Success);
    });
    return ready;
  }

  // The runtime's own wait either spins a core throughout or adds an interrupt's delay to every
  // short one. This spins briefly, then sleeps for a small part of the time already waited.
  void wait() override {
    using std::chrono::microseconds;
    constexpr microseconds kSpin{500};
    constexpr microseconds kLongestSleep{1000};
    const auto start = std::chrono::steady_clock::now();
    while (!reached()) {
      const auto waited =
          std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now() - start);
      if (waited > kSpin) std::this_thread::sleep_for(std::min(waited / 32, kLongestSleep));
    }
  }

  double microsecondsSince(const Fence& start) override {
    float milliseconds = 0;
    context_.call("reading the clock", [&] {
      return HIPSORT_API(EventElapsedTime)(&milliseconds,
                                           static_cast<const EventFence&>(start).event_, event_);
    });
    return milliseconds * 1e3;
  }

 private:
  Context& context_;
  vendor::Event event_ = nullptr;
};

}  // namespace

Queue::Queue(Context& context, bool kernelsCanStartEarly)
    : context_(context), kernelsCanStartEarly_(kernelsCanStartEarly) {
  context_.call("creating a stream", [&] {
    return HIPSORT_API(StreamCreateWithFlags)(&stream_, HIPSORT_API(StreamNonBlocking));
  });
}

Queue::~Queue() {
  if (!owned_) return;
  context_.releaseLater([stream = stream_] { return HIPSORT_API(StreamDestroy)(stream); });
}

void Queue::copy(void* to, const void* from, size_t bytes) {
  const auto ends = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes;
  if (bytes <= kShortCopyWords * sizeof(uint32_t) && ends % sizeof(uint32_t) == 0) {
    return launchDependent(shortCopyKernel, {1, kShortCopyWords}, static_cast<uint32_t*>(to),
                           static_cast<const uint32_t*>(from), bytes / sizeof(uint32_t));
  }
  onStream("a copy", [&](vendor::Stream stream) {
    return HIPSORT_API(MemcpyAsync)(to, from, bytes, HIPSORT_API(MemcpyDefault), stream);
  });
}

void Queue::zero(void* data, size_t bytes) {
  launchDependent(zeroKernel, {ceilDiv(bytes, kZeroBytesPerBlock), kZeroThreads},
                  static_cast<uint8_t*>(data), bytes);
}

void Queue::call(std::function<void()> function) {
  using Function = std::function<void()>;
  auto owned = std::make_unique<Function>(std::move(function));
  const auto runOnce = [](void* data) {
    (*std::unique_ptr<Function>(static_cast<Function*>(data)))();
  };
  onStream("queueing a host function", [&](vendor::Stream stream) {
    return HIPSORT_API(LaunchHostFunc)(stream, runOnce, owned.get());
  });
  static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): runOnce owns it.
}

std::shared_ptr<backend::Fence> Queue::fence(backend::Timed timed) {
  auto fence = std::make_shared<EventFence>(context_, timed);
  onStream("recording an event",
           [&](vendor::Stream stream) { return HIPSORT_API(EventRecord)(fence->event(), stream); });
  if (relay_ && timed == backend::Timed::No) relay_->relay(fence->event());
  return fence;
}

void Queue::relayFences(const std::vector<std::shared_ptr<backend::Fence>>& fences) {
  if (!relay_) relay_ = std::make_unique<Queue>(context_, false);
  for (const auto& fence : fences) relay_->relay(static_cast<EventFence&>(*fence).event());
}

// The wait holds on to the earlier recording, which the second then replaces.
void Queue::relay(vendor::Event event) {
  onStream("waiting for another stream",
           [&](vendor::Stream stream) { return HIPSORT_API(StreamWaitEvent)(stream, event, 0); });
  onStream("recording an event",
           [&](vendor::Stream stream) { return HIPSORT_API(EventRecord)(event, stream); });
}

void Queue::await(const std::shared_ptr<backend::Fence>& fence) {
  onStream("waiting for another stream", [&](vendor::Stream stream) {
    return HIPSORT_API(StreamWaitEvent)(stream, static_cast<EventFence&>(*fence).event(), 0);
  });
}

}  // namespace hipsort::gpu
