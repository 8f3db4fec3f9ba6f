# HIP and CUDA build the same files.
set(gpu ${CMAKE_CURRENT_LIST_DIR})
file(GLOB_RECURSE gpu_kernel_sources CONFIGURE_DEPENDS ${gpu}/*.hip)
# Each of these takes as long as a whole folder of ours, so they compile side by side.
file(GLOB vendor_sorts CONFIGURE_DEPENDS ${gpu}/vendor/cub/*.hip)
list(REMOVE_ITEM gpu_kernel_sources ${vendor_sorts})
hipsort_join(gpu_kernel_sources)
list(PREPEND gpu_kernel_sources ${vendor_sorts})
file(GLOB_RECURSE gpu_planner_sources CONFIGURE_DEPENDS ${gpu}/*.cpp)
list(FILTER gpu_planner_sources EXCLUDE REGEX /gpu/vendor/rocm/)
add_library(hipsort_backend OBJECT ${gpu_kernel_sources} ${gpu_planner_sources})
target_link_libraries(hipsort_backend PUBLIC hipsort_core)
