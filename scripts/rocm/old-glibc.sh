#!/usr/bin/env bash
# Inside with-7.sh, runs a command that builds against the glibc 2.17 and the C++ library of the
# ROCm 6 toolchain, so that its addon also loads on systems older than Debian's newest.
set -euo pipefail
old=/mnt/rocm6
[ -d $old/lib/gcc ] || { echo "Run scripts/rocm/setup-6.sh first." >&2 && exit 1; }

gcc=("$old"/lib/gcc/*/*)
clang=$(hipconfig --hipclangpath)/clang++
bitcode=$(find /usr/lib -name ocml.bc -printf %h -quit)
export CXX=$clang HIPCXX=$clang
export CXXFLAGS="--sysroot=$old/x86_64-conda-linux-gnu/sysroot --gcc-install-dir=${gcc[0]}"

# ROCm shares its folders with the new glibc. So its headers come last, and its library gets a
# folder of its own. That library needs the new glibc, but the one on a user's machine won't.
runtime=/opt/hip-link/lib/x86_64-linux-gnu # CMake learns the architecture from this name.
mkdir -p $runtime
[ -e $runtime/libamdhip64.so ] || ln -s /usr/lib/x86_64-linux-gnu/libamdhip64.so $runtime
link="-L$runtime -Wl,--allow-shlib-undefined"
export LDFLAGS="-static-libstdc++ -static-libgcc $link"
export HIPFLAGS="$CXXFLAGS --rocm-path=/usr --rocm-device-lib-path=$bitcode -idirafter /usr/include"
# CMake identifies the compiler by linking without LDFLAGS.
HIPFLAGS+=" --start-no-unused-arguments $link --end-no-unused-arguments"
exec "$@"
