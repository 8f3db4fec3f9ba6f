# A toolchain file for steps that show only that the code builds, which takes half the time this way.
set(CMAKE_CXX_FLAGS_RELEASE -O0 CACHE STRING "")
set(CMAKE_CUDA_FLAGS_RELEASE "-O0 -Xptxas=-O0" CACHE STRING "")
