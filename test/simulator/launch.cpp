#include "simulator/launch.h"

#include <algorithm>
#include <fstream>
#include <numeric>
#include <set>
#include <vector>

#include "simulator/block.h"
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

void logFirstLaunch(const KernelSymbols& symbols) {
  static auto& launched = *new std::set<const KernelSymbols*>;
  if (launched.insert(&symbols).second) {
    std::ofstream(settings().log, std::ios::app) << symbols.name << '\n';
  }
}

void run(const Launch& work, const KernelSymbols& symbols) {
  logFirstLaunch(symbols);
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
