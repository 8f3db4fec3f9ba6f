#!/usr/bin/env bash
# Runs clang-tidy on the C++ files named, or on all. It needs no build: kernels are read as the
# simulator reads them. The benchmarks' peers are left out, as their libraries aren't installed.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(
  -xc++ -std=c++20 -Inative -Itest -isystem test/simulator/include -D__HIP_PLATFORM_AMD__
  -isystem node_modules/node-addon-api -isystem node_modules/node-api-headers/include
  -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS '-DHIPSORT_ADDON="cpu"'
  -DHIPSORT_ISA=avx2 '-DHIPSORT_ISA_NAME="avx2"' -DHIPSORT_VECTOR_BYTES=32
  -march=x86-64-v3 -idirafter "$(g++ -print-file-name=include)"
)

# As in the build, a folder is read as one file, which parses the headers once.
joined=build/tidy
rm -rf "$joined"
mkdir -p "$joined"
if [ $# -gt 0 ]; then printf '%s\n' "$@"; else git ls-files '*.cpp' '*.hip' ':!bench'; fi |
  while read -r source; do
    group=$(dirname "$source")
    if grep -q '^int main' "$source"; then group=$source; fi
    echo "#include \"$PWD/$source\"" >>"$joined/${group//\//-}.cpp"
  done

printf '%s\n' "$joined"/* | xargs -P "$(nproc)" -I{} clang-tidy-19 --quiet {} -- "${flags[@]}" 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
