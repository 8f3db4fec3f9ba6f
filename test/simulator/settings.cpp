#include "simulator/settings.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace simulator {
namespace {

std::string variable(const std::string& name, const char* fallback) {
  const char* value = std::getenv(("HIPSORT_SIMULATOR_" + name).c_str());
  return value != nullptr ? value : fallback;
}

unsigned positive(const std::string& name, const char* fallback) {
  const int value = std::atoi(variable(name, fallback).c_str());
  if (value < 1) violation("HIPSORT_SIMULATOR_" + name + " must be a positive integer");
  return value;
}

Settings readSettings() {
  constexpr std::array<std::string_view, 8> kFaults{"none",           "noDevice",     "noCode",
                                                    "noCodeForFirst", "emptyKernels", "emptySorts",
                                                    "emptyWideSorts", "abort"};
  const auto* fault = std::ranges::find(kFaults, variable("FAULT", "none"));
  if (fault == kFaults.end()) violation("HIPSORT_SIMULATOR_FAULT names no known fault");
  const unsigned lanes = positive("LANES", "64");
  if (lanes != 32 && lanes != 64) violation("HIPSORT_SIMULATOR_LANES must be 32 or 64");
  return {lanes,
          positive("UNITS", "4"),
          positive("SEED", "1"),
          static_cast<int>(positive("RUNTIME", "70200000")),
          variable("INTEGRATED", "0") == "1",
          static_cast<Fault>(fault - kFaults.begin()),
          variable("LOG", "/dev/null")};
}

}  // namespace

const Settings& settings() {
  static const auto& read = *new Settings(readSettings());
  return read;
}

std::minstd_rand& generator() {
  thread_local std::minstd_rand own(settings().seed);
  return own;
}

void poison(void* data, size_t bytes) {
  if (bytes > 0) std::memset(data, static_cast<int>(1 + generator()() % 255), bytes);
}

void violation(const std::string& what) {
  std::fprintf(stderr, "simulator: %s\n", what.c_str());
  std::abort();
}

}  // namespace simulator
