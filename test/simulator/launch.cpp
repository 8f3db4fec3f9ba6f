#include "simulator/launch.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>
#include <vector>

#include "simulator/block.h"
#include "simulator/controls/state.h"
#include "simulator/kernel_symbols.h"
#include "simulator/settings.h"
#include "simulator/streams.h"

namespace simulator {
namespace {

constexpr size_t kLdsBytes = 64 << 10;

void* runningShared = nullptr;

void requireWithinLimits(const Launch& work, const KernelSymbols& symbols) {
  const auto refuse = [&](const std::string& what) {
    violation(what + " in a launch of " + symbols.name);
  };
  if (work.threads == 0 || work.threads > kMostThreads) {
    refuse(std::to_string(work.threads) + " threads a block");
  }
  if (work.blocks == 0) refuse("an empty grid");
  if (uint64_t{work.blocks} * work.threads > UINT32_MAX) refuse("2^32 threads or more");
  const size_t lds = symbols.sharedBytes + work.dynamicSharedBytes;
  if (lds > kLdsBytes) refuse(std::to_string(lds) + " bytes of LDS");
}

// A kernel's first launch, and each with a larger block or as large a one and more LDS. The
// self-test's are marked, so that they don't stand in for those of the tests or the doctor.
void logLargestLaunch(const Launch& work, const KernelSymbols& symbols) {
  static auto* const ofPhase = new std::map<const KernelSymbols*, std::pair<unsigned, size_t>>[2];
  const bool isOver = controls().isSelfTestOver;
  auto& largest = ofPhase[isOver ? 1 : 0];
  const std::pair block{work.threads, work.dynamicSharedBytes};
  if (block <= largest[&symbols]) return;
  largest[&symbols] = block;
  std::ofstream(settings().log, std::ios::app) << symbols.name << '\t' << block.first << '\t'
                                               << block.second << (isOver ? "\n" : "\tself-test\n");
}

void noteLaunch(const Launch& work, const KernelSymbols& symbols) {
  const std::lock_guard lock(controls().launchesMutex);
  controls().launches.insert(symbols.name + '\t' + std::to_string(work.dynamicSharedBytes));
}

void run(const Launch& work, const KernelSymbols& symbols) {
  noteLaunch(work, symbols);
  logLargestLaunch(work, symbols);
  gridDim = {work.blocks};
  blockDim = {work.threads};
  warpSize = static_cast<int>(settings().lanes);
  std::vector<std::byte> shared(work.dynamicSharedBytes);
  runningShared = shared.data();

  std::vector<unsigned> order(gridDim.x);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, generator());
  for (const unsigned block : order) {
    blockIdx = {block};
    poison(shared.data(), shared.size());
    for (const auto& variable : symbols.sharedVariables) poison(variable.data(), variable.size());
    runBlock(symbols.name, work.body);
  }
}

}  // namespace

void launch(Launch work, hipStream_t stream) {
  const KernelSymbols& symbols = symbolsOf(work.kernel);
  requireWithinLimits(work, symbols);
  if (settings().fault == Fault::Abort) violation("memory access fault in " + symbols.name);
  if (settings().fault == Fault::EmptyKernels) return;
  // A launch reports its failure as the last error.
  static_cast<void>(enqueue(stream, [work = std::move(work), &symbols] { run(work, symbols); }));
}

void* dynamicShared() { return runningShared; }

}  // namespace simulator
