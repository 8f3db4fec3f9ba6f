// The simulated GPU, as the HIPSORT_SIMULATOR_* variables describe it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace simulator {

// Ways in which a real installation breaks, for the tests of `doctor` and of the self-test.
enum class Fault : uint8_t {
  None,
  NoDevice,
  NoCode,
  NoCodeForFirst,  // Of two GPUs, which disables the second too.
  EmptyKernels,
  EmptySorts,
  EmptyWideSorts,
  Abort
};

struct Settings {
  unsigned lanes;
  unsigned computeUnits;
  unsigned seed;
  int runtimeVersion;  // As hipRuntimeGetVersion gives it. 7.0 replays memsets wrongly.
  bool integrated;
  Fault fault;
  std::string log;  // A file to which each kernel's name is added at its first launch.
};

const Settings& settings();

inline bool replaysMemsetsWrongly() { return settings().runtimeVersion / 100000 == 700; }

// Each thread has its own, from the seed.
std::minstd_rand& generator();

// Fills memory that a GPU leaves undefined.
void poison(void* data, size_t bytes);

// Ends the process, as a fault on an AMD GPU does.
[[noreturn]] void violation(const std::string& what);

}  // namespace simulator
