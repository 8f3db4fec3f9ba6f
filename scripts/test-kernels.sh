#!/usr/bin/env bash
# Builds the CPU kernels' own tests, and runs them at every level that this CPU has.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -S test/native/cpu -B build/cpu-tests -DHIPSORT_WERROR=ON
cmake --build build/cpu-tests --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
ctest --test-dir build/cpu-tests --output-on-failure
