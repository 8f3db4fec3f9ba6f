# The CPU kernels' own tests, as one binary that needs neither Node nor a GPU:
#   cmake -S test/native/cpu -B build/cpu-tests && cmake --build build/cpu-tests
#   ctest --test-dir build/cpu-tests --output-on-failure
cmake_minimum_required(VERSION 3.21)
project(hipsort_cpu_tests LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The kernels link with no backend, so the core's code that needs one must be left out.
add_compile_options(-ffunction-sections)
add_link_options(LINKER:--gc-sections)
add_subdirectory(../../.. hipsort EXCLUDE_FROM_ALL)

add_executable(cpu_kernels_test
  main.cpp bad_pivots_test.cpp operations_test.cpp races_test.cpp scores_test.cpp threads_test.cpp)
target_compile_features(cpu_kernels_test PRIVATE cxx_std_20)
target_link_libraries(cpu_kernels_test PRIVATE hipsort_cpu_kernels)
target_link_options(cpu_kernels_test PRIVATE -static-libstdc++ -static-libgcc)

add_executable(queues_test EXCLUDE_FROM_ALL queues_test.cpp)
target_compile_features(queues_test PRIVATE cxx_std_20)
target_link_libraries(queues_test PRIVATE hipsort_backend)

enable_testing()
add_test(NAME kernels COMMAND cpu_kernels_test)

# The linker keeps one copy of each inline function, so a level may define none that others share.
foreach(loops avx2 avx512 avx2_scores avx512_scores)
  if(TARGET hipsort_cpu_${loops})
    string(REPLACE _scores "" level ${loops})
    add_test(NAME ${loops}_shares_no_code COMMAND sh -c
      "'${CMAKE_NM}' --defined-only '$<TARGET_OBJECTS:hipsort_cpu_${loops}>' | awk '$2 ~ /[TW]/ && $3 !~ /${level}|__clang_call_terminate/ { print; shared = 1 } END { exit shared || NR == 0 }'")
  endif()
endforeach()
