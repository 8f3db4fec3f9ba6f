# HIP and CUDA build the same files.
file(GLOB_RECURSE gpu_kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.hip)
file(GLOB_RECURSE gpu_planner_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(hipsort_backend OBJECT ${gpu_kernel_sources} ${gpu_planner_sources})
target_link_libraries(hipsort_backend PUBLIC hipsort_core)
