// What the module's own symbol table says about a kernel.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace simulator {

struct KernelSymbols {
  std::string name;
  // The __shared__ variables of the kernel's own body. Those of functions that it calls are missed.
  std::vector<std::span<std::byte>> sharedVariables;
  size_t sharedBytes = 0;
};

const KernelSymbols& symbolsOf(const void* kernel);

}  // namespace simulator
