# shellcheck shell=bash disable=SC2034
# Flags that read any C++ file with no build. Kernels are read as the simulator reads them.
flags=(
  -xc++ -std=c++20 -Inative -Itest -isystem test/simulator/include -D__HIP_PLATFORM_AMD__
  -isystem node_modules/node-addon-api -isystem node_modules/node-api-headers/include
  -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS '-DHIPSORT_ADDON="cpu"'
  -DHIPSORT_ISA=avx2 '-DHIPSORT_ISA_NAME="avx2"' -DHIPSORT_VECTOR_BYTES=32
  -march=x86-64-v3 -idirafter "$(g++ -print-file-name=include)"
)
