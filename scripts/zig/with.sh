#!/usr/bin/env bash
# `with.sh TARGET COMMAND...` runs a command in which CMake builds for one of zig's targets, with the
# clang, C library and libc++ that zig brings. The first build for a target compiles that libc++.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
export HIPSORT_ZIG_TARGET=$1 CMAKE_TOOLCHAIN_FILE=$here/toolchain.cmake
exec "$here/../with-conda.sh" zig=0.15.2 "${@:2}"
