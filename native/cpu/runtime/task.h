// What an operation becomes on the CPU. It knows nothing of queues, devices or Node.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace hipsort::cpu {

inline constexpr size_t kScratchAlignment = 64;

// Fixed before anything runs, so that running can't fail and memory limits count the scratch.
struct Task {
  size_t scratchBytes;
  std::function<void(std::byte* scratch)> run;  // Uninitialised, aligned to kScratchAlignment.
};

// What an operation on rows may use. Other operations run those on parts of their own input.
struct Plan {
  size_t threads;
  size_t scratchBytes;
};

// Runs one of many small rows on the calling thread, in scratch that was planned for all of them.
inline constexpr Plan kAlone{1, 0};

// The instruction set in use, such as "avx2".
std::string_view instructionSet();

}  // namespace hipsort::cpu
