#include "simulator/block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numeric>
#include <vector>

#include "simulator/fiber.h"
#include "simulator/launch.h"
#include "simulator/settings.h"

namespace simulator {
namespace {

constexpr unsigned kEveryLane = ~0U;  // A ballot's source.
constexpr uint64_t kFromMissingLane = 0xBAD1A9E5;

struct Thread {
  std::unique_ptr<Fiber> fiber;
  bool finished = false;
  unsigned source = 0;
  uint32_t offered = 0;
  uint64_t received = 0;
};

class Block {
 public:
  static Block& running() {
    static auto& block = *new Block;  // Its fibers may still run while the process exits.
    return block;
  }

  void run(const std::string& kernelName, const std::function<void()>& body) {
    kernelName_ = &kernelName;
    body_ = &body;
    unfinished_ = blockDim.x;
    for (unsigned i = 0; i < blockDim.x; ++i) {
      threads_[i].finished = false;
      if (!threads_[i].fiber) threads_[i].fiber = std::make_unique<Fiber>(threadMain);
    }
    releaseBlock();
    yield(host_);
  }

  void barrier(int line) {
    if (atBarrier_++ > 0 && line != barrierLine_) {
      fail("threads wait at different barriers, on lines " + std::to_string(barrierLine_) +
           " and " + std::to_string(line));
    }
    barrierLine_ = line;
    if (atBarrier_ == unfinished_) releaseBlock();
    yield(*self().fiber);
  }

  uint64_t exchange(uint32_t value, unsigned source, unsigned width) {
    if (!std::has_single_bit(width) || width > static_cast<unsigned>(warpSize)) {
      fail("a wave operation over " + std::to_string(width) + " lanes");
    }
    Thread& thread = self();
    thread.offered = value;
    thread.source = source;
    const unsigned first = threadIdx.x & ~(width - 1);
    const unsigned lanes = std::min(width, blockDim.x - first);
    unsigned& arrived = atExchange_[2 * first + width];  // One place for each first and width.
    if (++arrived == lanes) {
      arrived = 0;
      deliver(&threads_[first], lanes);
      releaseLanes(first, width);
    }
    yield(*thread.fiber);
    return thread.received;
  }

 private:
  static void threadMain() {
    Block& block = running();
    for (;;) {
      (*block.body_)();
      block.self().finished = true;
      // As on hardware, a barrier doesn't wait for threads that have returned.
      if (--block.unfinished_ == block.atBarrier_) block.releaseBlock();
      block.yield(*block.self().fiber);
    }
  }

  static void deliver(Thread* team, unsigned lanes) {
    uint64_t votes = 0;
    for (unsigned i = 0; i < lanes; ++i) votes |= uint64_t{team[i].offered != 0} << i;
    for (unsigned i = 0; i < lanes; ++i) {
      const unsigned source = team[i].source;
      team[i].received = source == kEveryLane ? votes
                         : source < lanes     ? team[source].offered
                                              : kFromMissingLane;
    }
  }

  Thread& self() { return threads_[threadIdx.x]; }

  [[noreturn]] void fail(const std::string& what) const { violation(what + " in " + *kernelName_); }

  void releaseBlock() {
    atBarrier_ = 0;
    std::array<unsigned, kMostThreads / 32> waves{};
    const auto end = waves.begin() + (blockDim.x + warpSize - 1) / warpSize;
    std::iota(waves.begin(), end, 0);
    std::shuffle(waves.begin(), end, generator());
    std::for_each(waves.begin(), end,
                  [&](unsigned wave) { releaseLanes(wave * warpSize, warpSize); });
  }

  // An odd step visits each of a power of two of lanes once, and costs less than a full shuffle.
  void releaseLanes(unsigned first, unsigned width) {
    const auto drawn = static_cast<unsigned>(generator()());
    for (unsigned i = 0; i < width; ++i) {
      const unsigned thread = first + ((i * (drawn | 1) + (drawn >> 16)) & (width - 1));
      if (thread < blockDim.x && !threads_[thread].finished) ready_.push_back(thread);
    }
  }

  void yield(Fiber& from) {
    if (ready_.empty()) {
      if (unfinished_ > 0) fail("some lanes wait at a wave operation that others never reach");
      return from.switchTo(host_);
    }
    threadIdx.x = ready_.back();
    ready_.pop_back();
    from.switchTo(*self().fiber);
  }

  const std::string* kernelName_ = nullptr;
  const std::function<void()>* body_ = nullptr;
  Fiber host_;
  std::array<Thread, kMostThreads> threads_;
  std::vector<unsigned> ready_;  // The last runs first.
  unsigned unfinished_ = 0;
  unsigned atBarrier_ = 0;
  int barrierLine_ = 0;
  std::array<unsigned, 2 * kMostThreads> atExchange_{};
};

}  // namespace

void runBlock(const std::string& kernelName, const std::function<void()>& body) {
  Block::running().run(kernelName, body);
}

void barrier(int line) { Block::running().barrier(line); }

uint32_t shuffle(uint32_t value, unsigned source, unsigned width) {
  return static_cast<uint32_t>(Block::running().exchange(value, source, width));
}

uint64_t ballot(bool vote) { return Block::running().exchange(vote ? 1 : 0, kEveryLane, warpSize); }

}  // namespace simulator
