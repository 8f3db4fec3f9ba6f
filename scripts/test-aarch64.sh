#!/usr/bin/env bash
# Cross-compiles the CPU kernels with a release's compiler, and runs their tests under qemu-user.
# Needs Debian, micromamba and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/aarch64/with.sh cmake -S test/native/cpu -B build/aarch64 -DHIPSORT_WERROR=ON
cmake --build build/aarch64 --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
scripts/aarch64/with.sh qemu-aarch64 build/aarch64/cpu_kernels_test --quick
