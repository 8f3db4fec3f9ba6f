#!/usr/bin/env bash
# Runs a command with the toolchain of setup-6.sh as the machine's ROCm.
. "$(dirname "$0")/common.sh"
"$(dirname "$0")/setup-6.sh"
prefix=$cache/rocm6

export ROCM_PATH=$prefix CXX=$prefix/bin/clang++
export HIPFLAGS="--rocm-path=$prefix --rocm-device-lib-path=$prefix/lib/amdgcn/bitcode --hip-version=6.4.43484"
export LDFLAGS="-static-libstdc++ -static-libgcc"
# conda-forge's runtime needs a newer C++ library than Node may bring.
export LD_PRELOAD=$prefix/lib/libstdc++.so.6
exec "$@"
