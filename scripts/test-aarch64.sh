#!/usr/bin/env bash
# Cross-compiles the CPU kernels as a release does, and runs their tests under qemu-user. It also
# leaves the addon in build/aarch64/Release, for .ci/package. Needs Debian, micromamba and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
modules=$PWD/node_modules

HIPSORT_PREBUILD=1 scripts/aarch64/with.sh cmake -S test/native/cpu -B build/aarch64 -DHIPSORT_WERROR=ON \
  -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$PWD/build/aarch64/Release" \
  -DHIPSORT_NODE_HEADERS="$modules/node-api-headers/include;$modules/node-addon-api"
HIPSORT_PREBUILD=1 cmake --build build/aarch64 --target cpu_kernels_test cpu \
  --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
scripts/check-prebuild.sh build/aarch64/Release/cpu.node
scripts/aarch64/with.sh qemu-aarch64 build/aarch64/cpu_kernels_test --quick
