# simd/ uses __builtin_shufflevector.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "The CPU backend needs g++ 12 or later, or clang, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. Install a newer one, and name it, as in CXX=g++-12.")
endif()

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS ops/*.cpp)
hipsort_join(cpu_sources)
add_library(hipsort_cpu_kernels STATIC ${cpu_sources} simd/dispatch.cpp)
target_link_libraries(hipsort_cpu_kernels PUBLIC hipsort_core)
# Traps would keep the compiler from vectorising loops that choose between floats.
target_compile_options(hipsort_cpu_kernels PRIVATE -fno-trapping-math)

# Compiles a file of simd/ for one instruction set. dispatch.cpp checks the same features at run time.
function(hipsort_add_loops target source name vector_bytes)
  add_library(${target} OBJECT ${source})
  target_link_libraries(${target} PRIVATE hipsort_core)
  target_compile_definitions(${target} PRIVATE
    HIPSORT_ISA=${name} HIPSORT_ISA_NAME="${name}" HIPSORT_VECTOR_BYTES=${vector_bytes})
  # Optimised in every build type, because simd/vector.h depends on inlining. Traps would keep
  # the compiler from vectorising simd/sampling.h.
  target_compile_options(${target} PRIVATE -O3 -fno-trapping-math ${ARGN})
  target_sources(hipsort_cpu_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

function(hipsort_add_isa name vector_bytes)
  hipsort_add_loops(hipsort_cpu_${name} simd/loops.cpp ${ARGV})
  hipsort_add_loops(hipsort_cpu_${name}_scores simd/scores/loops.cpp ${ARGV} -fno-math-errno)
endfunction()

hipsort_add_isa(portable 16)
# Each level takes minutes to compile with a sanitizer. The kernels' own tests guard them all.
if(HIPSORT_SANITIZE)
  target_compile_options(hipsort_cpu_portable PRIVATE -O1)
  target_compile_options(hipsort_cpu_portable_scores PRIVATE -O1)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_compile_definitions(hipsort_cpu_kernels PRIVATE HIPSORT_X86_ISAS)
  set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt -mfma -mf16c)
  hipsort_add_isa(avx2 32 ${avx2_flags})
  hipsort_add_isa(avx512 64 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    ${HIPSORT_MORE_AVX512_FLAGS})
endif()
