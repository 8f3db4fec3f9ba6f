// What tests can do to the simulated runtime, and ask of it, while it runs. A shared library holds
// it, so that the GPU's addon and controls/addon.cpp see one copy.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

namespace simulator {

// What another addon may do with a stream.
enum class Lender : uint8_t { Create, Destroy, BeginCapture, EndCapture };

struct Controls {
  // The calls that count are numbered from 1, and those from `first` to `last` fail.
  std::atomic<bool> onlyAllocations = false;
  std::atomic<int64_t> counted = 0;
  std::atomic<int64_t> first = 0;
  std::atomic<int64_t> last = 0;
  std::atomic<bool> sticky = false;
  std::atomic<bool> lost = false;

  // Made and not yet destroyed.
  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> streams = 0;
  std::atomic<bool> isSelfTestOver = false;  // It ends by destroying the process's first stream.
  std::atomic<int64_t> events = 0;
  std::atomic<int64_t> graphs = 0;

  // The GPU starts no work before this time.
  std::atomic<std::chrono::steady_clock::time_point> heldUntil{};
  bool held() const { return std::chrono::steady_clock::now() < heldUntil.load(); }

  // Each kernel that was launched, with the LDS that its launch added.
  std::mutex launchesMutex;
  std::set<std::string> launches;

  // Gives the stream.
  uint64_t (*lend)(Lender, uint64_t stream) = nullptr;
  void (*saveCoverage)() = [] {};
};

[[gnu::visibility("default")]] Controls& controls();

}  // namespace simulator
