#!/usr/bin/env bash
# Runs a command in which CMake builds for arm64, and qemu-aarch64 finds Debian's arm64 libraries.
. "$(dirname "$0")/../rocm/common.sh"
"$(dirname "$0")/setup.sh"
prefix=$cache/aarch64

CMAKE_TOOLCHAIN_FILE=$(realpath "$(dirname "$0")/toolchain.cmake")
export CMAKE_TOOLCHAIN_FILE CXX=$prefix/bin/aarch64-conda-linux-gnu-g++ QEMU_LD_PREFIX=$prefix/debian
exec "$@"
