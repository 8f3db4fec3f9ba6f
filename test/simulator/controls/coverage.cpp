// Part of the GPU's addon, because gcov's functions reach only the counts of their own library.
#include "simulator/controls/state.h"

extern "C" void __gcov_dump();
extern "C" void __gcov_reset();

namespace {

[[gnu::constructor]] void offerCoverage() {
  simulator::controls().saveCoverage = [] {
    __gcov_dump();
    __gcov_reset();
  };
}

}  // namespace
