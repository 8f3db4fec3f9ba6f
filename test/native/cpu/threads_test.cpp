// The pool's promises, and what plans ask for.
#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "common/thread_pool.h"
#include "cpu/ops/sort/sort.h"
#include "cpu/ops/topk/topk.h"
#include "harness.h"

namespace hipsort::test {
namespace {

void testEachTaskRunsOnce() {
  constexpr size_t kWorkers = 4;
  std::vector<std::atomic<int>> runs(10000);
  std::array<std::atomic<bool>, kWorkers> busy{};
  std::atomic<bool> clashed = false;
  parallelFor(runs.size(), kWorkers, [&](size_t task, size_t worker) {
    if (busy.at(worker).exchange(true)) clashed = true;
    ++runs[task];
    busy.at(worker) = false;
  });
  check(!clashed, "two threads were the same worker");
  check(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }),
        "a task didn't run exactly once");
}

// The long call holds every thread until the short one is over, so waiting for it would hang.
void testShortCallPassesLongOne() {
  constexpr int kWorkers = 20;
  std::latch allHeld(kWorkers);
  std::latch shortCallOver(1);
  const std::jthread longCall([&] {
    parallelFor(kWorkers, kWorkers, [&](size_t /*task*/, size_t /*worker*/) {
      allHeld.count_down();
      shortCallOver.wait();
    });
  });
  allHeld.wait();
  std::atomic<size_t> done = 0;
  parallelFor(8, 4, [&](size_t /*task*/, size_t /*worker*/) { ++done; });
  shortCallOver.count_down();
  check(done == 8, "the short call lost tasks");
}

void testPlans() {
  setThreadCount(16);
  const Rows logits = {nullptr, DType::Float32, 1, 151936, 151936};
  check(cpu::plan(TopK{logits, 50, {}, true, nullptr, nullptr}).threads == 1,
        "one row of logits wakes the pool");

  constexpr size_t kWidth = 10'000'000;
  for (size_t dtype = 0; dtype < kDTypes.size(); ++dtype) {
    const Rows rows = {nullptr, static_cast<DType>(dtype), 1, kWidth, kWidth};
    const size_t bytes = kWidth * bytesOf(rows.dtype);
    const auto name = infoOf(rows.dtype).name;
    const cpu::Plan sort = cpu::plan(Sort{rows, {}, nullptr});
    check(sort.threads == 16, "a large sort leaves threads idle for ", name);
    check(sort.scratchBytes <= bytes, "sort takes more than a copy of ", name);
    check(cpu::plan(ArgSort{rows, {}, nullptr}).scratchBytes <= 2 * (bytes + 4 * kWidth),
          "argsort takes more than two copies of the pairs for ", name);
    check(cpu::plan(TopK{rows, 100, {}, true, nullptr, nullptr}).scratchBytes <= bytes / 50,
          "top-k takes more than 2% of ", name);
  }
}

}  // namespace

void testThreads() {
  testEachTaskRunsOnce();
  testShortCallPassesLongOne();
  testPlans();
}

}  // namespace hipsort::test
