#!/usr/bin/env bash
# Cross-compiles the CPU kernels for aarch64 and runs their tests under qemu-user. Needs Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v aarch64-linux-gnu-g++ >/dev/null || ! command -v qemu-aarch64 >/dev/null; then
  as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends g++-aarch64-linux-gnu qemu-user
fi

cmake -S test/native/cpu -B build/aarch64 -DHIPSORT_WERROR=ON -DCMAKE_SYSTEM_NAME=Linux \
  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
cmake --build build/aarch64 --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/cpu_kernels_test --quick
